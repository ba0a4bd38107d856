"""Evaluation logs as their tools write them, and several files as the logs of several models."""
