"""A tenant's AWS account and region, and the code that its tenants share."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import ClientError

from infra.cloudformation import Change, Stack, State
from infra.errors import InfraError, code_of
from infra.package import Package
from infra.stack import role, shared
from infra.tenants import PREFIX, TENANT_TAG, Tenant

# CloudFormation throttles early when many stacks are polled at once.
_PATIENT = Config(retries={"mode": "standard", "max_attempts": 8}, connect_timeout=10)
_publishing: dict[tuple[str, str], threading.Lock] = defaultdict(threading.Lock)
_pacing: dict[str, threading.Lock] = defaultdict(threading.Lock)
_next_change: dict[str, float] = defaultdict(float)
# API Gateway takes one CreateDeployment in 5 seconds from an account, and one call that makes,
# changes or deletes a domain name in 30.
DEPLOYMENT_SECONDS, DOMAIN_SECONDS = 5, 30
_ALWAYS_UNRESERVED = 100


class Account:
    def __init__(self, tenant: Tenant) -> None:
        self.region = tenant.region
        self.session = boto3.Session(profile_name=tenant.profile or None, region_name=self.region)
        self.id: str = self.client("sts").get_caller_identity()["Account"]
        if tenant.account not in ("", self.id):
            raise InfraError(
                f"These credentials are for the account {self.id}, and the tenant's file names "
                f"{tenant.account}."
            )
        self.cloudformation = self.client("cloudformation")
        self._shared = Stack(self.cloudformation, shared.NAME, shared.DESCRIPTION)

    def client(self, service: Any) -> Any:
        return self.session.client(service, config=_PATIENT)

    def bucket(self) -> str | None:
        state = self._shared.state()
        return state.outputs.get("CodeBucket") if state else None

    def publish(self, package: Package) -> str:
        """Puts the zip where this region's stacks find it, and returns the bucket."""
        with _publishing[self.id, self.region]:
            bucket = self._set_up()
            s3 = self.client("s3")
            if not s3.list_objects_v2(Bucket=bucket, Prefix=package.key)["KeyCount"]:
                s3.upload_file(str(package.zip), bucket, package.key)
            return bucket

    def wait_for_turn(self, changes: Iterable[Change]) -> None:
        """Spaces out the starts of stacks, so that their calls to API Gateway do not meet."""
        pause = max(map(_pause_after, changes), default=0)
        if pause:
            with _pacing[self.id]:
                time.sleep(max(0, _next_change[self.id] - time.monotonic()))
                _next_change[self.id] = time.monotonic() + pause

    def check_concurrency(self, wanted: int, reserved_now: int) -> None:
        """Lambda would refuse it only minutes into a deploy, which then rolls back."""
        if wanted <= reserved_now:
            return
        limits = self.client("lambda").get_account_settings()["AccountLimit"]
        most = limits["UnreservedConcurrentExecutions"] + reserved_now - _ALWAYS_UNRESERVED
        if wanted > most:
            raise InfraError(
                f"max_concurrency is {wanted}, and this account can reserve {max(most, 0)}: its "
                f"Lambda concurrency in {self.region} is {limits['ConcurrentExecutions']}, of "
                f"which {_ALWAYS_UNRESERVED} must stay unreserved. Remove the setting, or have AWS "
                "raise the quota."
            )

    def tenants(self) -> dict[str, str]:
        """The status of each tenant's stack here, by the tenant's name."""
        pages = self.cloudformation.get_paginator("describe_stacks").paginate()
        return {
            stack["StackName"].removeprefix(PREFIX): stack["StackStatus"]
            for stack in pages.search("Stacks[]")
            if any(tag["Key"] == TENANT_TAG for tag in stack.get("Tags", ()))
        }

    def other_region_of(self, tenant: Tenant) -> str | None:
        description = (self._role(tenant.stack) or {}).get("Description", "")
        region: str = description.removeprefix(role.DESCRIPTION)
        return None if region in (description, self.region) else region

    def _role(self, name: str) -> dict[str, Any] | None:
        try:
            return dict(self.client("iam").get_role(RoleName=name)["Role"])
        except ClientError as error:
            if code_of(error) == "NoSuchEntity":
                return None
            raise

    def _is_deleted(self, role_arn: str) -> bool:
        try:
            return self._role(role_arn.rpartition("/")[2]) is None
        except ClientError:
            # A deployer who may not look at it must not replace it.
            return False

    def _set_up(self) -> str:
        state = self._shared.ready()
        log_role = self.client("apigateway").get_account().get("cloudwatchRoleArn")
        ours = bool(state and f"/{shared.NAME}-{shared.LOG_ROLE}-" in (log_role or ""))
        # The setting outlives its role. One that someone else has set stays while it exists.
        if log_role and self._is_deleted(log_role):
            if ours:
                # CloudFormation makes a resource again only after it has left the template.
                state = self._apply(state, with_log_role=False)
            log_role = None
        return self._apply(state, with_log_role=ours or not log_role).outputs["CodeBucket"]

    def _apply(self, state: State | None, *, with_log_role: bool) -> State:
        template = shared.shared_template(with_log_role)
        with self._shared.change_set("UPDATE" if state else "CREATE", template) as change_set:
            if change_set:
                state = self._shared.execute(change_set)
        assert state is not None
        return state


def _pause_after(change: Change) -> int:
    if change.kind == "AWS::ApiGateway::DomainName":
        return DOMAIN_SECONDS
    return DEPLOYMENT_SECONDS if change.kind.startswith("AWS::ApiGateway::") else 0
