"""Lets through only the routes that the page and the API need, and tells the browser to talk to no other host."""

import json
import re
from contextlib import suppress
from urllib.parse import parse_qsl, urlencode

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

POLICY = "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'"
_UPLOADS = re.compile(r"/(embinv/photo|gradio_api/upload)")  # These count their own bytes.
_CALLS = re.compile(r"/gradio_api/(queue/join|call/(v2/)?invert)/?")
_POSTS = re.compile(rf"/embinv/\w+|/gradio_api/(cancel|reset)/?|{_CALLS.pattern}")
_GETS = re.compile(
    r"/(|config/?|theme\.css|favicon\.ico|robots\.txt|manifest\.json|(embinv|assets|static|svelte)/.*)"
    r"|/gradio_api/(info/?|openapi\.json|app_id/?|startup-events|queue/(data|status)|heartbeat/[^/]+"
    r"|call/(v2/)?invert/[^/]+)"
)
_MACHINERY = re.compile(r"/(gradio_api|file|proxy|monitoring)\b")
_MOST_BYTES = 600_000  # A frame of the camera takes less.


def _to_the_page(path: str, query: str) -> RedirectResponse:
    """A mistyped address, such as /step=3, may still hold settings."""
    settings = parse_qsl(f"{path.rpartition('/')[2]}&{query}")
    return RedirectResponse(f"{'../' * (path.count('/') - 1) or './'}?{urlencode([*settings, ('mistyped', 1)])}", 303)


def _refusal(scope: Scope, path: str) -> Response | None:
    headers, reads = Headers(scope=scope), scope["method"] in ("GET", "HEAD")
    if not reads and _UPLOADS.fullmatch(path):
        return None
    if not (_GETS if reads else _POSTS).fullmatch(path):
        if reads and not _MACHINERY.match(path):
            return _to_the_page(path, scope["query_string"].decode("latin-1"))
        return JSONResponse({"error": "This server keeps and serves no files."}, 404)
    if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > _MOST_BYTES:
        return JSONResponse({"error": "The request is too large, or does not state its length."}, 413)
    return None


async def _without_file_marks(scope: Scope, receive: Receive) -> Receive:
    """Gradio copies or downloads whatever a call marks as a file. Unmarked, it is plain data that `Api` looks up."""
    body = b""
    with suppress(ValueError, RecursionError, ClientDisconnect):  # Gradio then refuses the empty body.
        text = await Request(scope, receive).body()
        body = json.dumps(json.loads(text, object_hook=lambda one: {k: one[k] for k in one if k != "meta"})).encode()
    pending: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return pending.pop() if pending else await receive()

    return replay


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

        path = scope["path"].removeprefix(scope.get("root_path", "").rstrip("/"))
        refusal = _refusal(scope, path)
        if not refusal and _CALLS.fullmatch(path):
            receive = await _without_file_marks(scope, receive)
        await (refusal or self.app)(scope, receive, with_policy)
