"""A randomised search for light words, which gives upper bounds on a distance where no proof is in reach."""
