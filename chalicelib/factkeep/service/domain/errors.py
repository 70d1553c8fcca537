"""Every way a call can fail. `api.errors` gives each its HTTP status.

FactkeepError
├── BadInput
│   └── TooLarge
├── Unauthenticated
├── Forbidden
├── NotFound
├── MethodNotAllowed
├── Conflict
├── Busy
├── RateLimited
└── Unavailable
    └── DiskFull
"""

from typing import NamedTuple


class FieldProblem(NamedTuple):
    """Which input is wrong and how, so that a form can say it at the field, in any language."""

    field: str
    reason: str
    limit: float | None = None


class BadField(ValueError):
    """Raised by a field's validator, in words that follow the field's name."""

    def __init__(self, words: str, reason: str, limit: float | None = None) -> None:
        super().__init__(words)
        self.reason = reason
        self.limit = limit


class FactkeepError(Exception):
    """`message` names the cause; `hint` tells a model or a person how to mend the call."""

    code = "error"

    def __init__(
        self, message: str, hint: str, *, code: str | None = None, at: FieldProblem | None = None
    ) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.at = at
        if code is not None:
            self.code = code

    def as_json(self) -> dict[str, str]:
        return {"code": self.code, "message": self.message, "hint": self.hint}


class BadInput(FactkeepError):
    code = "bad_input"


class TooLarge(BadInput):
    code = "too_large"


class Unauthenticated(FactkeepError):
    code = "unauthenticated"


class Forbidden(FactkeepError):
    code = "forbidden"


class NotFound(FactkeepError):
    code = "not_found"


class MethodNotAllowed(FactkeepError):
    code = "method_not_allowed"


class Conflict(FactkeepError):
    code = "version_conflict"


class Busy(FactkeepError):
    code = "busy"

    def __init__(self, message: str = "Too many writes reached the same data at once.") -> None:
        super().__init__(message, "Wait a second, then retry the same call.")


class RateLimited(FactkeepError):
    code = "rate_limited"

    def __init__(self, limit: int, seconds: int) -> None:
        super().__init__(
            f"This agent is past its limit of {limit:,} writes a minute. Nothing was changed.",
            f"Stop writing and carry on. If it still matters, write it in {seconds} seconds.",
        )
        self.retry_after = seconds


class Unavailable(FactkeepError):
    code = "unavailable"

    def __init__(self, message: str) -> None:
        super().__init__(message, "Wait a few seconds, then retry the same call.")


class DiskFull(Unavailable):
    code = "disk_full"

    def __init__(self) -> None:
        super().__init__("The disk is full, so nothing can be saved.")
        self.hint = "Free some room or delete facts, then retry. Reading and deleting still work."
