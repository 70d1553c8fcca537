"""A tenant's file. tenant.example.toml explains each setting."""

import re
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from infra.errors import InfraError

FOLDER = Path(__file__).parent / "tenants"
PREFIX = "factkeep-"
TENANT_TAG = "factkeep:tenant"
# The code, its libraries and the search model.
_RESIDENT_MB = 400

# All that CloudWatch Logs accepts.
Retention = Literal[
    1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922,
    3288, 3653,
]  # fmt: skip


def _like(pattern: str, what: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"{text!r} is not {what}")
        return text

    return AfterValidator(check)


def _arn(service: str, resource: str, what: str) -> AfterValidator:
    return _like(rf"arn:aws[a-z-]*:{service}:[a-z0-9-]+:\d{{12}}:{resource}", f"the ARN of {what}")


def _as_browsers_send(origin: str) -> str:
    return re.sub(r"^(https://.*):443$|^(http://.*):80$", r"\1\2", origin.lower().rstrip("/"))


_HOST = r"[a-z0-9-]+(\.[a-z0-9-]+)*"
_TAG = r"[\w .:/=+@-]"
_TAG_CHARS = "letters, digits, spaces and _.:/=+-@"
Origin = Annotated[
    str,
    AfterValidator(_as_browsers_send),
    _like(rf"https?://{_HOST}(:\d+)?", "an origin such as https://app.example.com"),
]
TagKey = Annotated[
    str,
    _like(
        rf"(?!(?i:aws|factkeep):){_TAG}{{1,128}}",
        f"a tag of your own: up to 128 {_TAG_CHARS}, not starting with aws: or factkeep:",
    ),
]
TagValue = Annotated[str, _like(rf"{_TAG}{{1,256}}", f"a tag's value: 1 to 256 {_TAG_CHARS}")]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)


class Domain(_Section):
    name: Annotated[str, AfterValidator(str.lower), _like(_HOST, "a host name")]
    certificate: Annotated[str, _arn("acm", r"certificate/[\w-]+", "an ACM certificate")]
    hosted_zone: Annotated[str, _like(r"Z[A-Z0-9]+", "a hosted zone's id")] = ""


class Tenant(_Section):
    name: Annotated[str, _like(r"[a-z0-9][a-z0-9-]{0,39}", "1 to 40 of a-z, 0-9 and -")]
    region: Annotated[str, _like(r"[a-z]{2,4}(-[a-z]+)+-\d", "a region such as eu-central-1")]
    account: Annotated[str, BeforeValidator(str), _like(r"\d{12}", "12 digits")] = ""
    profile: str = ""
    memory_mb: int = Field(default=1769, ge=768, le=10_240)
    rate_limit: int = Field(default=500, ge=1)
    burst_limit: int = Field(default=1_000, ge=1)
    max_concurrency: int | None = Field(default=None, ge=1)
    max_workers: int = Field(default=2, ge=2, le=1_000)
    log_retention_days: Retention = 30
    log_level: Annotated[
        Literal["INFO", "WARNING", "ERROR"], BeforeValidator(lambda given: str(given).upper())
    ] = "WARNING"
    history_days: int = Field(default=30, ge=1, le=36_500)
    audit_days: int = Field(default=365, ge=1, le=36_500)
    allowed_origins: list[Origin] = []
    kms_key: Annotated[str, _arn("kms", r"key/[\w-]+", "a KMS key (an alias will not do)")] = ""
    alarm_topic: Annotated[str, _arn("sns", r"[\w-]+", "an SNS topic")] = ""
    table: str = ""
    tags: dict[TagKey, TagValue] = Field(default={}, max_length=40)
    domain: Domain | None = None

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        # No name has a dot, so no file can name another tenant's table.
        if not re.fullmatch(rf"{self.stack}(\.[A-Za-z0-9_.-]{{1,100}})?", self.table_name):
            raise ValueError(f"table: it must be {self.stack}, or that with a dot and a suffix")
        arns = {"kms_key": self.kms_key, "alarm_topic": self.alarm_topic}
        arns["domain.certificate"] = self.domain.certificate if self.domain else ""
        for setting, arn in arns.items():
            if arn and arn.split(":")[3] != self.region:
                raise ValueError(f"{setting}: it must be in the tenant's region, {self.region}")
        # Under [tags], TOML would turn a setting into a tag.
        if misplaced := sorted(self.tags.keys() & Tenant.model_fields.keys() - {"name"}):
            raise ValueError(f"{misplaced[0]}: it is a setting, so move it above [tags]")
        return self

    @property
    def stack(self) -> str:
        return PREFIX + self.name

    @property
    def table_name(self) -> str:
        return self.table or self.stack

    def stack_tags(self) -> dict[str, str]:
        return self.tags | {TENANT_TAG: self.name}

    def parameters(self) -> dict[str, str]:
        """The template's parameters, but for those that locate the code."""
        domain = self.domain
        values = {
            "Tenant": self.name,
            "TableName": self.table_name,
            "MemorySize": self.memory_mb,
            # The rest is for requests, and for an index while it is being built.
            "SearchMemory": (self.memory_mb - _RESIDENT_MB) // 2,
            "RateLimit": self.rate_limit,
            "BurstLimit": self.burst_limit,
            "MaxConcurrency": self.max_concurrency or 0,
            "MaxWorkers": self.max_workers,
            "WorkersAShard": min(10, 1 + self.max_workers // 20),
            "LogRetentionDays": self.log_retention_days,
            "LogLevel": self.log_level,
            "HistoryDays": self.history_days,
            "AuditDays": self.audit_days,
            "AllowedOrigins": ",".join(sorted(set(self.allowed_origins))),
            "KmsKey": self.kms_key,
            "AlarmTopic": self.alarm_topic,
            "DomainName": domain.name if domain else "",
            "Certificate": domain.certificate if domain else "",
            "HostedZone": domain.hosted_zone if domain else "",
        }
        return {name: str(value) for name, value in values.items()}


def names_in(folder: Path) -> list[str]:
    return sorted(path.stem for path in folder.glob("*.toml"))


def load(folder: Path, name: str) -> Tenant:
    path = folder / f"{name}.toml"
    if not path.is_file():
        raise InfraError(f"There is no {path}. Make it from infra/tenant.example.toml.")
    try:
        tenant = Tenant.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise InfraError(f"{path} is not TOML in UTF-8: {error}") from None
    except ValidationError as error:
        raise InfraError("\n".join(f"{path}: {_describe(p)}." for p in error.errors())) from None
    if tenant.name != name:
        # A copied file would otherwise deploy over the tenant that it was copied from.
        raise InfraError(f"{path}: name is {tenant.name!r}, and must be the file's, {name!r}.")
    return tenant


def _describe(problem: Any) -> str:
    place = [str(part) for part in problem["loc"] if part != "[key]"]
    text = str(problem["msg"]).removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        known = (Domain if len(place) > 1 else Tenant).model_fields
        near = get_close_matches(place[-1].lower(), known, 1)
        text = "there is no such setting" + "".join(f"; the nearest is {name}" for name in near)
    return f"{'.'.join(place)}: {text}" if place else text
