"""Keys, tokens, and the step from headers to a caller."""
