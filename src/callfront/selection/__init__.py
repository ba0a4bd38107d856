"""Policies fitted to a log and judged on held-out problems: model cascades and solver portfolios."""
