"""What the product does. Every call takes a caller."""
