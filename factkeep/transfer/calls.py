"""What import and export share."""

import os
from collections.abc import Callable
from typing import Any, BinaryIO

Post = Callable[[str, dict[str, Any]], dict[str, Any]]
"""Sends a JSON body to a path and returns the reply. It may retry: every call is safe to repeat."""
File = str | os.PathLike[str] | BinaryIO
