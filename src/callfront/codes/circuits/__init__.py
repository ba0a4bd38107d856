"""The distance of a circuit, of a detector error model, or of any large sparse binary problem."""
