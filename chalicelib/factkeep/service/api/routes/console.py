"""The console's static files.

The page links to them under `console/<digest>/`, so a browser keeps them until one changes, never
mixes two releases, and wakes no Lambda for them on a second visit. There, `main.js` and `main.css`
hold all that they import, so a first visit needs four requests.
"""

import re
from functools import cache
from hashlib import blake2b
from pathlib import Path

from chalice.app import Request

from factkeep.service.api.console_bundle import bundle_script, bundle_styles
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
def _files() -> dict[str, str]:
    """A name is looked up here and never joined to a path, so it cannot leave the folder."""
    found = sorted(path for path in _FOLDER.rglob("*") if path.suffix in _TYPES)
    return {path.relative_to(_FOLDER).as_posix(): path.read_text("utf-8") for path in found}


@cache
def _bundled() -> dict[str, str]:
    files = _files()
    return files | {
        "main.js": bundle_script(files, "main.js"),
        "main.css": bundle_styles(files, "main.css"),
    }


@cache
def _digest() -> str:
    return blake2b("\0".join(_bundled().values()).encode(), digest_size=8).hexdigest()


@cache
def _policy() -> str:
    """The page's own policy, which fits any host, narrowed to this service."""
    policy: str = re.findall(r'default-src [^"]+', _files()["index.html"])[0]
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
    return Response((_files() if name == path else _bundled())[name], {**headers})
