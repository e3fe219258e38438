"""Serving an app that is no Gradio app, at the address and with the HTTPS that the explorer has."""

import os
import socket
import webbrowser

import uvicorn
from starlette.types import ASGIApp

from embinv.server.addresses import addresses, announce, cannot_listen
from embinv.server.certificate import Https, files_of

_FIRST_PORT, _PORTS = 7860, 100  # as Gradio tries them


def _listening(host: str, port: int | None) -> socket.socket:
    first = int(os.environ.get("GRADIO_SERVER_PORT", _FIRST_PORT))
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for candidate in [port] if port else range(first, first + _PORTS):
        try:
            return socket.create_server((host.strip("[]"), candidate), family=family)
        except (OSError, OverflowError):
            continue
    raise cannot_listen(host, port)


def serve_app(app: ASGIApp, *, host: str, port: int | None, browser: bool, https: Https | None) -> None:
    listener, others = _listening(host, port), addresses(host)
    certificate, private_key = files_of(https, others)
    config = uvicorn.Config(app, log_level="warning", ssl_certfile=certificate, ssl_keyfile=private_key)
    own = "localhost" if host in ("0.0.0.0", "::", "[::]") else host
    local, *urls = (f"{'https' if https else 'http'}://{one}:{listener.getsockname()[1]}/" for one in (own, *others))
    announce(local, urls, "" if https else "Phones give it no camera there. --https mends that.")
    if browser:
        webbrowser.open(local)
    uvicorn.Server(config).run([listener])
