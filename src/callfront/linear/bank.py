"""A linear bank."""


class Bank:
    """A target and sources that are linear in one uniform latent vector."""
