"""The neural runs of Section 4 and Appendices S and T, which take days and are asked for by name."""
