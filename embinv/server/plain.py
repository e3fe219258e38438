"""Serving an app that is no Gradio app, at the address and with the HTTPS that the explorer has."""

import socket

import uvicorn
from starlette.types import ASGIApp

from embinv.server.addresses import addresses, announce, listening
from embinv.server.certificate import Https, files_of
from embinv.server.doorway import open_doorway


def serve_app(app: ASGIApp, *, host: str, port: int | None, browser: bool, https: Https | None) -> None:
    certificate, private_key = files_of(https, addresses(host))
    public = own = listening(host, port)
    if https:
        own = socket.create_server(("127.0.0.1", 0))
        open_doorway(public, own.getsockname()[1])
    warning = "Phones give it no camera there. --https mends that."
    announce(host, public.getsockname()[1], encrypted=bool(https), browser=browser, warning=warning)
    config = uvicorn.Config(app, log_level="warning", ssl_certfile=certificate, ssl_keyfile=private_key)
    uvicorn.Server(config).run([own])
