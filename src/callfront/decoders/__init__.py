"""The ruler: how much of the information that sources deliver a decoder uses."""
