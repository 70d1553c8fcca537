"""Routes about the service itself. They need no credential."""

from typing import Any, Literal

from typing_extensions import TypedDict

from factkeep.service.api.routing import route


class Health(TypedDict):
    status: Literal["ok"]


@route("GET", "/health")
def get_health() -> Health:
    """Liveness. It reads nothing from the store, and is 503 while the disk is full."""
    return {"status": "ok"}


@route("GET", "/openapi.json")
def get_openapi() -> dict[str, Any]:
    """This document."""
    from factkeep.service.api.openapi import openapi

    return openapi()
