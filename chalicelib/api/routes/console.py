"""The console's static files."""

import re
from functools import cache
from hashlib import blake2b
from pathlib import Path

from chalicelib.api.messages import Request, Response
from chalicelib.api.routing import route
from chalicelib.domain.errors import NotFound

_FOLDER = Path(__file__).parents[2] / "console"
_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
    ".txt": "text/plain",
}


@route("GET", "/", documented=False)
def get_console(request: Request) -> Response:
    return _serve(request, "index.html")


@route("GET", "/console/{name}", documented=False)
def get_file(request: Request, name: str) -> Response:
    return _serve(request, name)


@route("GET", "/console/{name}/{file}", documented=False)
def get_nested_file(request: Request, name: str, file: str) -> Response:
    return _serve(request, f"{name}/{file}")


@cache
def _files() -> dict[str, Path]:
    """A name is looked up here and never joined to a path, so it cannot leave the folder."""
    found = (path for path in _FOLDER.rglob("*") if path.suffix in _TYPES)
    return {path.relative_to(_FOLDER).as_posix(): path for path in found}


@cache
def _policy() -> str:
    """The page's own policy, which fits any host, narrowed to this service."""
    page = (_FOLDER / "index.html").read_text(encoding="utf-8")
    policy: str = re.findall(r'default-src [^"]+', page)[0]
    return policy.replace("connect-src *", "connect-src 'self'") + "; frame-ancestors 'none'"


def _serve(request: Request, name: str) -> Response:
    if (path := _files().get(name)) is None:
        raise NotFound("There is no such file.", "The console is at /.")
    body = path.read_bytes()
    tag = f'"{blake2b(body, digest_size=12).hexdigest()}"'
    headers = {
        "Content-Type": f"{_TYPES[path.suffix]}; charset=utf-8",
        "Content-Security-Policy": _policy(),
        # A browser asks each time, so it never mixes the files of two releases.
        "Cache-Control": "no-cache",
        "ETag": tag,
    }
    if tag in request.headers.get("if-none-match", ""):
        return Response(304, headers=headers)
    return Response(200, body, headers)
