"""The search runtime: time limits, Ctrl-C, threads, clusters and checkpoints."""
