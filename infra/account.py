"""A tenant's AWS account and region, and the code that its tenants share."""

import threading
from collections import defaultdict
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import ClientError

from infra.cloudformation import Stack
from infra.errors import InfraError, code_of
from infra.package import Package
from infra.stack import role, shared
from infra.tenants import PREFIX, TENANT_TAG, Tenant

# CloudFormation throttles early when many stacks are polled at once.
_PATIENT = Config(retries={"mode": "standard", "max_attempts": 8}, connect_timeout=10)
_publishing: dict[tuple[str, str], threading.Lock] = defaultdict(threading.Lock)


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

    def tenants(self) -> dict[str, str]:
        """The status of each tenant's stack here, by the tenant's name."""
        pages = self.cloudformation.get_paginator("describe_stacks").paginate()
        return {
            stack["StackName"].removeprefix(PREFIX): stack["StackStatus"]
            for stack in pages.search("Stacks[]")
            if any(tag["Key"] == TENANT_TAG for tag in stack.get("Tags", ()))
        }

    def other_region_of(self, tenant: Tenant) -> str | None:
        try:
            description = (
                self.client("iam").get_role(RoleName=tenant.stack)["Role"].get("Description", "")
            )
        except ClientError as error:
            if code_of(error) == "NoSuchEntity":
                return None
            raise
        region: str = description.removeprefix(role.DESCRIPTION)
        return None if region in (description, self.region) else region

    def _set_up(self) -> str:
        state = self._shared.ready()
        log_role = self.client("apigateway").get_account().get("cloudwatchRoleArn")
        # A role that someone else has set stays.
        ours = not log_role or bool(state and f"/{shared.NAME}-{shared.LOG_ROLE}-" in log_role)
        template = shared.shared_template(ours)
        with self._shared.change_set("UPDATE" if state else "CREATE", template) as change_set:
            if change_set:
                state = self._shared.execute(change_set)
        assert state is not None
        return state.outputs["CodeBucket"]
