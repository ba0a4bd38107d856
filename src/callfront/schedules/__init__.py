"""A solvable model of masked diffusion: exact distances of schedules and samplers, and the best possible."""
