"""Closes the routes of Gradio that write or serve files, and tells the browser to talk to no other host."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

POLICY = "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'"
_UPLOADS = re.compile(r"/(embinv/photo|gradio_api/upload)$")  # These count their own bytes.
_POSTS = re.compile(r"/(embinv/\w+|gradio_api/(queue/join|cancel|reset|call/(v2/)?invert))/?$")
_FILES = re.compile(r"/gradio_api/(file[=/]|proxy=|stream/|deep_link)")
_MOST_BYTES = 300_000


def _refusal(scope: Scope) -> JSONResponse | None:
    path, headers = scope["path"], Headers(scope=scope)
    if scope["method"] in ("GET", "HEAD", "OPTIONS"):
        closed = bool(_FILES.search(path))
    elif _UPLOADS.search(path):
        return None
    else:
        closed = not _POSTS.search(path)
    if closed:
        return JSONResponse({"error": "This server keeps and serves no files."}, 404)
    if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > _MOST_BYTES:
        return JSONResponse({"error": "The request is too large, or does not state its length."}, 413)
    return None


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).append("content-security-policy", POLICY)
            await send(message)

        await (_refusal(scope) or self.app)(scope, receive, with_policy)
