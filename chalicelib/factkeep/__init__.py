"""Long-term memory for AI agents."""

from importlib import import_module
from typing import TYPE_CHECKING

VERSION = "0.1.0"

__all__ = [
    "Admin",
    "AdminFact",
    "Agent",
    "AsyncAdmin",
    "AsyncMemory",
    "Author",
    "BadInput",
    "Busy",
    "Call",
    "Conflict",
    "ConnectionFailed",
    "Context",
    "DeleteResult",
    "Deleted",
    "Fact",
    "FactkeepError",
    "Forbidden",
    "HttpTransport",
    "IssuedKey",
    "Key",
    "Listed",
    "Memory",
    "NotFound",
    "Project",
    "Reply",
    "Retrieved",
    "Revision",
    "Saved",
    "Token",
    "TooLarge",
    "ToolResult",
    "Toolkit",
    "Transport",
    "Unauthenticated",
    "Unavailable",
]

if TYPE_CHECKING:
    from factkeep.client.admin import Admin, AsyncAdmin
    from factkeep.client.errors import (
        BadInput,
        Busy,
        Conflict,
        ConnectionFailed,
        FactkeepError,
        Forbidden,
        NotFound,
        TooLarge,
        Unauthenticated,
        Unavailable,
    )
    from factkeep.client.http import HttpTransport
    from factkeep.client.memory import AsyncMemory, Memory
    from factkeep.client.plans import Call, Reply, Transport
    from factkeep.client.results import (
        AdminFact,
        Agent,
        Author,
        Context,
        Deleted,
        DeleteResult,
        Fact,
        IssuedKey,
        Key,
        Listed,
        Project,
        Retrieved,
        Revision,
        Saved,
        Token,
        Toolkit,
    )
    from factkeep.client.toolcalls import ToolResult
else:
    # Loaded on first use: every command of the command line imports this package.
    def __getattr__(name):
        if name in __all__:
            for module in ("errors", "results", "plans", "toolcalls", "memory", "admin", "http"):
                if found := getattr(import_module(f"factkeep.client.{module}"), name, None):
                    globals()[name] = found
                    return found
        raise AttributeError(f"module 'factkeep' has no attribute {name!r}")

    def __dir__():
        return __all__
