"""Admin routes for keys."""

from typing import Literal

from chalice.app import Request
from typing_extensions import TypedDict

from factkeep.service.api.messages import whole_call
from factkeep.service.api.routing import route
from factkeep.service.bootstrap import Service
from factkeep.service.domain.admin_inputs import KeyFilter, NewKey
from factkeep.service.domain.identity import AdminCaller
from factkeep.service.domain.replies import Removed
from factkeep.service.operations.credentials import IssuedKey, KeyPage, RepeatableCall


class Me(TypedDict):
    id: str | None
    role: Literal["admin", "viewer"]
    project: str | None
    name: str | None


@route("GET", "/v1/admin/me", viewer=True)
def get_me(admin: AdminCaller) -> Me:
    """Describe the admin's or viewer's key that makes this call."""
    role: Literal["admin", "viewer"] = "viewer" if admin.viewer else "admin"
    return {"id": admin.key_id, "role": role, "project": admin.project, "name": admin.name}


@route("GET", "/v1/admin/keys", viewer=True)
def list_keys(service: Service, admin: AdminCaller, query: KeyFilter) -> KeyPage:
    """List keys, without their secrets."""
    return service.credentials.page(admin, query)


@route("POST", "/v1/admin/keys")
def create_key(
    service: Service, admin: AdminCaller, body: NewKey, request: Request, call_id: str | None
) -> IssuedKey:
    """Issue a key. Its secret is shown only in this reply, and in a retry's."""
    call = whole_call(request)
    return service.credentials.issue(
        admin, body, RepeatableCall(call_id, call) if call_id and call else None
    )


@route("DELETE", "/v1/admin/keys/{id}")
def revoke_key(service: Service, admin: AdminCaller, id: str) -> Removed:
    """Revoke a key, and the tokens minted with it."""
    service.credentials.revoke(admin, id)
    return {"deleted": True}
