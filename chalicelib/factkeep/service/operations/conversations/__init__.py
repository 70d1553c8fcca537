"""Recording messages, learning facts from them, and forgetting them."""
