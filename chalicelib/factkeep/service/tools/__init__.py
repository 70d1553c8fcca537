"""The four tools, defined once."""
