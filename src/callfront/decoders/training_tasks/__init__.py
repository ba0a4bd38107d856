"""What each learner is trained on, as plain arrays."""
