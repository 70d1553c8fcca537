"""Memory in agent frameworks. Each module needs the extra of its name."""
