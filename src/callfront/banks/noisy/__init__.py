"""Plans for a bank whose noise is known."""
