"""`embinv serve --on-device`: a site's folder over HTTP. The server only hands out files, and never sees a face."""

import gzip
import mimetypes
from functools import cache
from pathlib import Path

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

_TYPES = {".js": "text/javascript"}  # Windows takes these from its registry, where they are often wrong.


def app_for(folder: Path) -> Starlette:
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}

    @cache
    def packed(name: str) -> bytes:
        return gzip.compress(files[name].read_bytes(), 6)

    def serve(request: Request) -> Response:
        name = request.path_params["name"] or "index.html"
        if name not in files:
            return PlainTextResponse("There is no such file. The page is at /.", 404)
        headers = {"cache-control": "max-age=31536000, immutable" if "/" in name else "no-cache"}
        kind = _TYPES.get(files[name].suffix) or mimetypes.guess_type(name)[0]
        if "gzip" not in request.headers.get("accept-encoding", ""):
            return Response(files[name].read_bytes(), headers=headers, media_type=kind)
        return Response(packed(name), headers=headers | {"content-encoding": "gzip"}, media_type=kind)

    return Starlette(routes=[Route("/{name:path}", serve)])
