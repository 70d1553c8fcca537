"""The console's static files.

The page links to them under `console/<digest>/`, so a browser keeps them until one changes, never
mixes two releases, and wakes no Lambda for them on a second visit.
"""

import re
from functools import cache
from hashlib import blake2b
from pathlib import Path

from chalice.app import Request

from factkeep.service.api.messages import Response
from factkeep.service.api.routing import route
from factkeep.service.domain.errors import NotFound

_FOLDER = Path(__file__).parents[2] / "console"
_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
    ".txt": "text/plain",
}
_KEEP = "public, max-age=31536000, immutable"


@route("GET", "/", documented=False)
def get_console(request: Request) -> Response:
    # At /api, with no slash after the stage, the page's relative links would lose the stage.
    if not (path := request.context.get("path", "/")).endswith("/"):
        return Response("", {"Location": f"{path}/"}, 308)
    response = _serve("index.html")
    response.body = response.body.replace('"console/', f'"console/{_digest()}/')
    return response


@route("GET", "/console/{name}", documented=False)
def get_file(name: str) -> Response:
    return _serve(name)


@route("GET", "/console/{name}/{file}", documented=False)
def get_nested_file(name: str, file: str) -> Response:
    return _serve(f"{name}/{file}")


@route("GET", "/console/{name}/{file}/{nested}", documented=False)
def get_twice_nested_file(name: str, file: str, nested: str) -> Response:
    return _serve(f"{name}/{file}/{nested}")


@cache
def _files() -> dict[str, bytes]:
    """A name is looked up here and never joined to a path, so it cannot leave the folder."""
    found = sorted(path for path in _FOLDER.rglob("*") if path.suffix in _TYPES)
    return {path.relative_to(_FOLDER).as_posix(): path.read_bytes() for path in found}


@cache
def _digest() -> str:
    return blake2b(b"\0".join(_files().values()), digest_size=8).hexdigest()


@cache
def _policy() -> str:
    """The page's own policy, which fits any host, narrowed to this service."""
    policy: str = re.findall(r'default-src [^"]+', _files()["index.html"].decode())[0]
    return policy.replace("connect-src *", "connect-src 'self'") + "; frame-ancestors 'none'"


def _serve(path: str) -> Response:
    name = path.removeprefix(f"{_digest()}/")
    if name not in _files():
        raise NotFound("There is no such file.", "The console is at /.")
    headers = {
        "Content-Type": f"{_TYPES[Path(name).suffix]}; charset=utf-8",
        "Content-Security-Policy": _policy(),
        "Cache-Control": "no-cache" if name == path else _KEEP,
    }
    return Response(_files()[name].decode(), {**headers})
