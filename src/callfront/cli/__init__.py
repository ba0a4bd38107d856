"""The command: a file per verb, which parses, calls one library function and prints."""
