"""The lists of responses that cover the most weight."""
