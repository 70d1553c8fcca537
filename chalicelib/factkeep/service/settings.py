"""The service's settings. Each is read from the variable FACTKEEP_ plus its name."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from factkeep.service.domain.errors import BadInput


def _origins(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    return [origin.strip().rstrip("/").lower() for origin in given.split(",") if origin.strip()]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    table: str | None = None
    """The DynamoDB table. With none, the store is SQLite in `data`."""
    data: Path = Path("factkeep-data")
    work_queue: str | None = None
    """A stack's SQS queue. With it, the table's stream starts the embedding of each save."""
    history_days: int = Field(default=30, ge=1, le=36_500)
    audit_days: int = Field(default=365, ge=1, le=36_500)
    allowed_origins: Annotated[frozenset[str], BeforeValidator(_origins)] = frozenset()
    log_level: Annotated[Literal["INFO", "WARNING", "ERROR"], BeforeValidator(str.upper)] = (
        "WARNING"
    )
    """INFO logs every request."""
    tenant: str | None = None
    """Switches metrics on, and names them."""
    model: str | None = None
    """The search model's folder, or `off`. With none, the default model."""
    cache: Path | None = None
    search_memory_mb: int = Field(1_024, ge=1)
    """What one process may spend on remembering scopes between searches."""

    @classmethod
    def from_environment(cls, **chosen: Any) -> Self:
        """Whatever is `chosen` and not None wins over the environment."""
        found = {name: os.environ.get(f"FACTKEEP_{name.upper()}") for name in cls.model_fields}
        given = {name: value for name, value in found.items() if value}
        given |= {name: value for name, value in chosen.items() if value is not None}
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            problem = error.errors()[0]
            variable = f"FACTKEEP_{str(problem['loc'][0]).upper()}"
            raise BadInput(f"{variable}: {problem['msg']}.", "Correct it, or unset it.") from None
