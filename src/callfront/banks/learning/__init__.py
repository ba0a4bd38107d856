"""Learn a binary bank from labelled examples, and plan with what the examples leave in doubt."""
