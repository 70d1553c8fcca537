"""One CloudFormation stack, changed only through change sets."""

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from secrets import token_hex
from typing import Any

from botocore.exceptions import ClientError

from infra.errors import InfraError, code_of
from infra.stack.language import Json

_POLL_SECONDS = 3
_UNDER_REVIEW = "REVIEW_IN_PROGRESS"
_SUCCEEDED = {"CREATE_COMPLETE", "UPDATE_COMPLETE", "IMPORT_COMPLETE"}
_WORKING = _SUCCEEDED | {"UPDATE_ROLLBACK_COMPLETE"}
# A first deploy that failed leaves a stack that can only be deleted.
_STILLBORN = {"ROLLBACK_COMPLETE", "IMPORT_ROLLBACK_COMPLETE"}
_UNFINISHED = {"AVAILABLE", "EXECUTE_IN_PROGRESS"}
_NO_CHANGES = ("didn't contain changes", "No updates are to be performed")


@dataclass(frozen=True)
class State:
    id: str
    status: str
    outputs: dict[str, str]
    parameters: dict[str, str]

    @property
    def exists(self) -> bool:
        """Whether it has resources."""
        return self.status not in {_UNDER_REVIEW, *_STILLBORN}

    @property
    def works(self) -> bool:
        return self.status in _WORKING


@dataclass(frozen=True)
class Change:
    action: str
    resource: str
    kind: str
    properties: tuple[str, ...] = ()
    replacement: str = "False"
    """Or True, or Conditional where CloudFormation cannot tell yet."""

    def __str__(self) -> str:
        verb = {"True": "Replace", "Conditional": "Replace?"}.get(self.replacement, self.action)
        detail = f": {', '.join(self.properties)}" if self.properties else ""
        return f"{verb:<8} {self.resource} ({self.kind}){detail}"


@dataclass(frozen=True)
class ChangeSet:
    id: str
    changes: list[Change]


class Stack:
    def __init__(self, client: Any, name: str, description: str) -> None:
        self.client = client
        self.name = name
        self._description = description
        self._executed: str | None = None

    def state(self, stack_id: str | None = None) -> State | None:
        try:
            found = self.client.describe_stacks(StackName=stack_id or self.name)["Stacks"][0]
        except ClientError as error:
            if code_of(error) == "ValidationError" and "does not exist" in str(error):
                return None
            raise
        state = State(
            found["StackId"],
            found["StackStatus"],
            {row["OutputKey"]: row["OutputValue"] for row in found.get("Outputs", ())},
            {row["ParameterKey"]: row["ParameterValue"] for row in found.get("Parameters", ())},
        )
        # A stack gets its description only with its first resources.
        at_rest = state.exists and not state.status.endswith(("_IN_PROGRESS", "DELETE_COMPLETE"))
        if at_rest and found.get("Description") != self._description:
            raise InfraError(
                f"The stack {self.name} was not made by factkeep, so it is left alone."
            )
        return state

    def settled(self, stack_id: str | None = None) -> State | None:
        """Waits for whatever is under way."""
        while (state := self.state(stack_id)) and state.status.endswith("_IN_PROGRESS"):
            if state.status == _UNDER_REVIEW:
                break
            time.sleep(_POLL_SECONDS)
        return state

    def ready(self) -> State | None:
        """Makes the stack fit for a change set. None where it has no resources yet."""
        state = self.settled()
        if state and state.status in _STILLBORN:
            self.delete(state)
        if not (state and state.exists):
            return None
        if not state.works:
            raise InfraError(
                f"The stack {self.name} is in {state.status}, and takes no change until that is "
                "mended in the CloudFormation console."
            )
        return state

    @contextmanager
    def change_set(
        self,
        kind: str,
        template: Json,
        parameters: Mapping[str, str] = {},
        tags: Mapping[str, str] = {},
        **more: Any,
    ) -> Iterator[ChangeSet | None]:
        """None where nothing would change. One that is not executed leaves nothing behind."""
        made = self.client.create_change_set(
            StackName=self.name,
            ChangeSetName=f"factkeep-{token_hex(8)}",
            ChangeSetType=kind,
            TemplateBody=json.dumps(template, separators=(",", ":")),
            Parameters=[{"ParameterKey": k, "ParameterValue": v} for k, v in parameters.items()],
            Capabilities=["CAPABILITY_NAMED_IAM"],
            **({"Tags": [{"Key": k, "Value": v} for k, v in tags.items()]} if tags else {}),
            **more,
        )
        try:
            yield self._read(made["Id"])
        finally:
            if self._executed != made["Id"]:
                self._discard(made["Id"])

    def execute(self, change_set: ChangeSet) -> State:
        self.client.execute_change_set(ChangeSetName=change_set.id, StackName=self.name)
        self._executed = change_set.id
        # For a moment, the stack can still show how its last change ended.
        with suppress(self.client.exceptions.ChangeSetNotFoundException):
            while self._describe(change_set.id)["ExecutionStatus"] in _UNFINISHED:
                time.sleep(_POLL_SECONDS)
        state = self.settled()
        if state is None or state.status not in _SUCCEEDED:
            raise self._failure(state)
        return state

    def delete(self, state: State) -> None:
        self.client.delete_stack(StackName=state.id)
        while (now := self.settled(state.id)) and now.status != "DELETE_COMPLETE":
            if now.status == "DELETE_FAILED":
                raise self._failure(now)
            time.sleep(_POLL_SECONDS)

    def _describe(self, change_set: str, **page: str) -> Any:
        return self.client.describe_change_set(ChangeSetName=change_set, **page)

    def _read(self, change_set: str) -> ChangeSet | None:
        while (reply := self._describe(change_set))["Status"] not in ("CREATE_COMPLETE", "FAILED"):
            time.sleep(1)
        if reply["Status"] == "FAILED":
            reason = reply.get("StatusReason", "")
            if any(words in reason for words in _NO_CHANGES):
                return None
            refusal = f"CloudFormation refused the change to {self.name}: {reason}"
            raise InfraError("\n".join([refusal, *self._failed_validations(change_set)]))
        rows = reply.get("Changes", [])
        while token := reply.get("NextToken"):
            reply = self._describe(change_set, NextToken=token)
            rows += reply["Changes"]
        return ChangeSet(change_set, [_change(row["ResourceChange"]) for row in rows])

    def _failed_validations(self, change_set: str) -> list[str]:
        """Their causes are only in the change set's events, which go when it is discarded."""
        try:
            events = self.client.describe_events(
                ChangeSetName=change_set, Filters={"FailedEvents": True}
            )["OperationEvents"]
        except ClientError as error:
            return [f"DescribeEvents would tell more, and failed with {code_of(error)}."]
        return [
            f"{event.get('LogicalResourceId', self.name)}: {reason}"
            for event in events
            if (reason := event.get("ValidationStatusReason") or event.get("HookStatusReason"))
        ]

    def _discard(self, change_set: str) -> None:
        self.client.delete_change_set(ChangeSetName=change_set)
        if (state := self.state()) and state.status == _UNDER_REVIEW:
            self.delete(state)

    def _failure(self, state: State | None) -> InfraError:
        if state is None:
            return InfraError(f"The stack {self.name} was deleted meanwhile.")
        reasons: list[str] = []
        # Newest first, back to the start of this change.
        for event in self.client.describe_stack_events(StackName=state.id)["StackEvents"]:
            reason = event.get("ResourceStatusReason", "")
            if reason == "User Initiated":
                break
            if event["ResourceStatus"].endswith("_FAILED") and "cancelled" not in reason:
                reasons.insert(0, f"{event['LogicalResourceId']}: {reason}")
        return InfraError("\n".join([f"The stack {self.name} ended in {state.status}.", *reasons]))


def _change(row: Json) -> Change:
    targets = [detail["Target"] for detail in row.get("Details", ())]
    return Change(
        row["Action"],
        row["LogicalResourceId"],
        row["ResourceType"],
        tuple(sorted({target.get("Name") or target["Attribute"] for target in targets})),
        row.get("Replacement", "False"),
    )
