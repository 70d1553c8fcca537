"""Failures in plain words."""

from boto3.exceptions import Boto3Error
from botocore import exceptions as aws

from factkeep.service.domain.errors import FactkeepError
from factkeep.service.search.model.choice import ModelError

_SIGN_IN = "Set AWS_PROFILE or the AWS_ACCESS_KEY_ID variables, or run `aws sso login`."
_DENIED = {"AccessDenied", "AccessDeniedException", "UnauthorizedOperation", "403"}
_BAD_CREDENTIALS = {
    "ExpiredToken",
    "ExpiredTokenException",
    "InvalidClientTokenId",
    "SignatureDoesNotMatch",
    "UnrecognizedClientException",
}


class InfraError(Exception):
    """Its message is all that the user needs."""


EXPECTED = (
    InfraError,
    FactkeepError,
    ModelError,
    Boto3Error,
    aws.BotoCoreError,
    aws.ClientError,
    OSError,
)


def code_of(error: aws.ClientError) -> str:
    return error.response.get("Error", {}).get("Code", "")


def explain(error: BaseException) -> str:
    if isinstance(error, FactkeepError):
        # The store hides AWS's words from its callers; whoever deploys needs them.
        return explain(error.__cause__) if error.__cause__ else f"{error.message} {error.hint}"
    if isinstance(error, aws.NoCredentialsError):
        return f"No AWS credentials were found. {_SIGN_IN}"
    if isinstance(error, aws.ClientError):
        said = error.response.get("Error", {}).get("Message", "")
        if code_of(error) in _BAD_CREDENTIALS:
            return f"AWS does not accept these credentials: they are wrong or expired. {_SIGN_IN}"
        if code_of(error) in _DENIED:
            return (
                f"These credentials may not call {error.operation_name}. "
                f"docs/operations.md lists the permissions. AWS said: {said}"
            )
        return f"AWS refused {error.operation_name}: {said}"
    return str(error)
