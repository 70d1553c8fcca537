"""The arguments of the four tools."""

from typing import Any, ClassVar

from factkeep.service.domain import inputs
from factkeep.service.domain.inputs import Input, Paging


class SaveMemory(Input):
    blank_means_omitted: ClassVar = Input.blank_means_omitted.union(
        ("confidence", "ttl_seconds", "expected_version")
    )

    key: inputs.Key
    value: inputs.Value
    value_format: inputs.FormatName = "text"
    scope: inputs.ScopeName | None = None
    description: inputs.Description | None = None
    memory_type: inputs.TypeName | None = None
    source: inputs.AgentSource = "explicit"
    confidence: inputs.Confidence = 1.0
    ttl_seconds: inputs.Ttl | None = None
    expected_version: inputs.Version | None = None

    def kept_unless_given(self) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        if self.description is not None:
            fields["description"] = self.description or None
        if self.memory_type is not None:
            fields["memory_type"] = self.memory_type
        return fields


class RetrieveMemory(Input):
    key: inputs.Key
    scope: inputs.ScopeName | None = None


class ListMemories(Paging):
    scope: inputs.ScopeName | None = None
    query: inputs.Query | None = None
    memory_type: inputs.TypeName | None = None


class DeleteMemory(Input):
    key: inputs.Key
    scope: inputs.ScopeName | None = None
