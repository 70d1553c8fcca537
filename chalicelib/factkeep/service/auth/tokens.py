"""Short-lived tokens. Each is signed with a secret in its key's record, and dies with it."""

import hmac
import re
from typing import NamedTuple

import msgspec

from factkeep.service.auth.keys import ID_CHARS
from factkeep.service.domain.cursors import from_base64, to_base64
from factkeep.service.domain.identity import ApiKey

_TOKEN = re.compile(rf"fk_token_([0-9a-f]{{{ID_CHARS}}})\.[\w-]+\.[\w-]{{43}}", re.ASCII)


class Claims(NamedTuple):
    user: str
    thread: str | None
    expires: float


def mint(key: ApiKey, claims: Claims) -> str:
    signed = f"fk_token_{key.id}.{to_base64(msgspec.json.encode(claims))}"
    return f"{signed}.{_signature(key, signed)}"


def key_id_in(credential: str) -> str | None:
    """None where the credential is no token."""
    match = _TOKEN.fullmatch(credential)
    return match[1] if match else None


def verify(key: ApiKey, token: str) -> Claims | None:
    signed, _, signature = token.rpartition(".")
    if key.token_secret is None or not hmac.compare_digest(signature, _signature(key, signed)):
        return None
    return msgspec.json.decode(from_base64(signed.partition(".")[2]), type=Claims)


def _signature(key: ApiKey, signed: str) -> str:
    return to_base64(hmac.digest(bytes.fromhex(key.token_secret or ""), signed.encode(), "sha256"))
