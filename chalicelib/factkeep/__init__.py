"""Long-term memory for AI agents."""

from importlib import import_module
from typing import TYPE_CHECKING

VERSION = "0.1.0"

__all__ = [
    "Actor",
    "Admin",
    "AdminFact",
    "Agent",
    "AsyncAdmin",
    "AsyncMemory",
    "AuditEvent",
    "Author",
    "BadInput",
    "Busy",
    "Call",
    "Conflict",
    "ConnectionFailed",
    "Context",
    "Conversation",
    "Decision",
    "DeleteResult",
    "Deleted",
    "Erased",
    "Extraction",
    "Fact",
    "FactkeepError",
    "Forbidden",
    "Forgotten",
    "HttpTransport",
    "IssuedKey",
    "Key",
    "Learned",
    "Listed",
    "Matches",
    "Memory",
    "Message",
    "NotFound",
    "PastValue",
    "Project",
    "Proposal",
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
    "UsageReport",
    "UsageRow",
]

if TYPE_CHECKING:
    from factkeep.client.admin import *
    from factkeep.client.errors import *
    from factkeep.client.http import *
    from factkeep.client.memory import *
    from factkeep.client.oversight import *
    from factkeep.client.plans import Call, Reply, Transport
    from factkeep.client.results import *
    from factkeep.client.toolcalls import *
else:
    # Loaded on first use: every command of the command line imports this package.
    def __getattr__(name):
        if name in __all__:
            for module in (
                "errors",
                "results",
                "plans",
                "toolcalls",
                "memory",
                "oversight",
                "admin",
                "http",
            ):
                if found := getattr(import_module(f"factkeep.client.{module}"), name, None):
                    globals()[name] = found
                    return found
        raise AttributeError(f"module 'factkeep' has no attribute {name!r}")

    def __dir__():
        return __all__
