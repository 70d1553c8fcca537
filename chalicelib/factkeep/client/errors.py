"""What a call can raise.

FactkeepError
├── BadInput              400
│   └── TooLarge          413
├── Unauthenticated       401
├── Forbidden             403
├── NotFound              404
├── Conflict              409
├── Busy                  429
└── Unavailable           5xx
    └── ConnectionFailed  no reply
"""

import json


class FactkeepError(Exception):
    """`message` names the cause, and `hint` says how to mend the call."""

    field: str | None = None
    """The input that the service refused, where it named one."""
    reason: str | None = None

    def __init__(
        self, message: str, hint: str = "", code: str = "bad_input", status: int | None = None
    ) -> None:
        super().__init__(message, hint, code, status)
        self.message = message
        self.hint = hint
        self.code = code
        self.status = status
        """None where the service gave no reply, or was not asked."""

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".strip()

    def as_json(self) -> dict[str, str]:
        return {"code": self.code, "message": self.message, "hint": self.hint}


class BadInput(FactkeepError, ValueError):
    """The call is malformed, or lacks the user or thread that its scope needs."""


class TooLarge(BadInput):
    """The value or the request is past its limit."""


class Unauthenticated(FactkeepError):
    """The key or token is missing, wrong, revoked or expired."""


class Forbidden(FactkeepError):
    """Memory or the scope is off or read-only, the fact is locked, or the key may not do this."""


class NotFound(FactkeepError):
    """There is no such project, agent, key, fact or route."""


class Conflict(FactkeepError):
    """The version is stale, or the key exists."""


class Busy(FactkeepError):
    """The agent is past its `writes_per_minute`, or too many writes reached the same data."""


class Unavailable(FactkeepError):
    """The service or its store failed, through every retry."""


class ConnectionFailed(Unavailable):
    """No reply came. A write may or may not have been made."""


_KINDS: dict[int, type[FactkeepError]] = {
    400: BadInput,
    401: Unauthenticated,
    403: Forbidden,
    404: NotFound,
    409: Conflict,
    413: TooLarge,
    429: Busy,
}


def full_package_needed(missing: ModuleNotFoundError) -> FactkeepError:
    """The error for a module that factkeep-client leaves out. Any other is raised as it is."""
    if not (missing.name or "").startswith(("factkeep.local", "factkeep.service")):
        raise missing
    return FactkeepError(
        "Only factkeep-client is installed. Serving, data folders and the search model need the "
        "full package.",
        "Install factkeep in its place, or call a service by its URL.",
        "full_package_needed",
    )


def error_from(status: int, body: bytes) -> FactkeepError:
    kind = _KINDS.get(status, Unavailable if status >= 500 else FactkeepError)
    try:
        problem = json.loads(body)["error"]
        error = kind(problem["message"], problem["hint"], problem["code"], status)
        error.field, error.reason = problem.get("field"), problem.get("reason")
        return error
    except (ValueError, LookupError, TypeError):
        return kind(
            f"A reply with status {status} came from a gateway or another server, not factkeep.",
            "Try again." if kind in (Busy, Unavailable) else "Check the service's URL.",
            "unexpected_reply",
            status,
        )
