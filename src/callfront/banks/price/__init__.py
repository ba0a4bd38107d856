"""The price of a bank in expected calls, from its profile."""
