"""Solver portfolios: a presolve, features and a schedule that share one cutoff."""
