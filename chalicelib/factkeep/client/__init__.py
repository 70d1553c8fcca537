"""The Python client. `factkeep` exports what is public."""
