"""Which scopes a caller's model is told about."""

from typing import NamedTuple

from factkeep.service.domain.facts import SCOPES, Scope
from factkeep.service.domain.identity import AgentCaller


class Offer(NamedTuple):
    readable: tuple[Scope, ...]
    writable: tuple[Scope, ...]
    default: Scope | None
    """Where a write with no scope lands. None where it would be refused."""
    conversations: bool = False
    reviewed: tuple[Scope, ...] = ()
    """The writable scopes where a write waits for an admin."""


def offer_for(caller: AgentCaller) -> Offer:
    agent = caller.agent
    if agent.memory_enabled and caller.user is None and caller.thread is None:
        # A program that reads the tools once, for all its users. Offered only the shared
        # scopes, its model would put private facts there.
        readable = tuple(scope for scope in SCOPES if scope in agent.scopes)
    else:
        readable = tuple(caller.reachable())
    writable = tuple(scope for scope in readable if agent.scopes[scope] != "read")
    reviewed = tuple(scope for scope in writable if agent.scopes[scope] == "propose")
    default = agent.default_scope
    default = default if default in writable else None
    return Offer(readable, writable, default, agent.conversations and "user" in readable, reviewed)
