"""Facts, scopes, identity and errors. Nothing here does I/O."""
