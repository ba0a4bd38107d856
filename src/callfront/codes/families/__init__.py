"""Named families of codes."""
