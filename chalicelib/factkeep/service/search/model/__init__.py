"""The embedding model: choosing, fetching, converting and running it."""
