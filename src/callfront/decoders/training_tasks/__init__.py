"""The training data of each learner, generated as NumPy arrays so that it needs no PyTorch."""
