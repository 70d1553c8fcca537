"""PROMISES_EFFORT=20 runs twenty times the examples and rounds, and waits out real timeouts."""

import os

EFFORT = int(os.environ.get("PROMISES_EFFORT", "1"))
GATEWAY_SECONDS = 29
