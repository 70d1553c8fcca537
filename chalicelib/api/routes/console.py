"""The console's static files."""

from functools import cache
from pathlib import Path

from chalicelib.api.messages import Response
from chalicelib.api.routing import route
from chalicelib.domain.errors import NotFound

_FOLDER = Path(__file__).parents[2] / "console"
_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


@route("GET", "/", documented=False)
def get_console() -> Response:
    return _serve("index.html")


@route("GET", "/console/{name}", documented=False)
def get_file(name: str) -> Response:
    return _serve(name)


@route("GET", "/console/{name}/{file}", documented=False)
def get_nested_file(name: str, file: str) -> Response:
    return _serve(f"{name}/{file}")


@cache
def _files() -> dict[str, Path]:
    found = (path for path in _FOLDER.rglob("*") if path.suffix in _TYPES)
    return {path.relative_to(_FOLDER).as_posix(): path for path in found}


def _serve(name: str) -> Response:
    if (path := _files().get(name)) is None:
        raise NotFound("There is no such file.", "The console is at /.")
    headers = {
        "Content-Type": f"{_TYPES[path.suffix]}; charset=utf-8",
        "Content-Security-Policy": _POLICY,
    }
    return Response(200, path.read_bytes(), headers)
