"""Readers of the files that users bring, a file per format."""
