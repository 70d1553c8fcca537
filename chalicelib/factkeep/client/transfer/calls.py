"""What import and export share."""

import gc
import os
from collections.abc import Callable
from typing import Any, BinaryIO

Post = Callable[[str, Any], dict[str, Any]]
"""Posts JSON, as a dict or as bytes, and returns the reply. Every call is safe to repeat."""
File = str | os.PathLike[str] | BinaryIO


def exchange(post: Post, path: str, body: dict[str, Any] | bytes) -> dict[str, Any]:
    reply = post(path, body)
    # httpx leaves each body in a reference cycle, and the collector counts objects, not bytes.
    gc.collect(1)
    return reply
