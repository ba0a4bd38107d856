"""The command. Each verb parses its options, calls one library function and prints the result."""
