"""Build the Gradio app and launch it, with everything that keeps or reports data switched off."""

import contextlib
import ipaddress
import os
import socket
import threading
from pathlib import Path

import gradio as gr
import psutil
import segno
from jinja2 import Environment, PackageLoader
from starlette.middleware import Middleware

from embinv.attacks import attack
from embinv.errors import SettingError
from embinv.photo.read import MAX_BYTES
from embinv.system import registry
from embinv.web.api import Api
from embinv.web.config import PageConfig, open_system
from embinv.web.guard import Guard
from embinv.web.lanes import Lanes
from embinv.web.questions import Embed, Frames
from embinv.web.routes import routes

_START = 'import(new URL("embinv/static/main.js", document.baseURI)).then((page) => page.start(element));'


def _warm_up(page_config: PageConfig) -> None:
    """Load the default system before the first visitor comes. Aligning the examples has loaded the detector."""
    embedding = Embed(system=registry.DEFAULT, face=next(iter(page_config.examples.values()))["face"]).answer()
    Frames(system=registry.DEFAULT, embedding=embedding, k=32, seed=0, moves=[0]).answer()


def _compile_searches() -> None:
    prior = open_system(registry.DEFAULT).prior
    for name in ("unshuffle", "seed-search"):
        attack(name, prior.mean[None], block_size=128, prior=prior)


def launch(*, host: str, port: int | None = None, examples: Path | None = None, browser: bool = False) -> gr.Blocks:
    """Start the server in a thread of its own."""
    page_config, lanes = PageConfig(examples), Lanes()
    api = Api(lanes)
    _warm_up(page_config)
    page = Environment(loader=PackageLoader("embinv.web", "panels"), autoescape=True).get_template("page.html").render()
    with gr.Blocks(title="embinv: what a face template gives away", analytics_enabled=False, fill_width=True) as blocks:
        gr.HTML(page, js_on_load=_START, apply_default_css=False)
        api.register(blocks)
    try:
        blocks.queue(max_size=64, api_open=False).launch(
            server_name=host,
            server_port=port,
            inbrowser=browser,
            prevent_thread_lock=True,
            quiet=True,
            share=False,
            ssr_mode=False,
            pwa=False,
            mcp_server=False,
            enable_monitoring=False,
            run_history=False,
            footer_links=[],
            max_file_size=MAX_BYTES,
            state_session_capacity=64,
            theme=gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"]),
            head='<link rel="stylesheet" href="embinv/static/page.css">',
            app_kwargs={"routes": [*routes(page_config, lanes), api.route], "middleware": [Middleware(Guard)]},
        )
    except (OSError, OverflowError) as error:
        where = f"{host}, port {port}" if port else host
        raise SettingError(f"Cannot listen on {where}. Choose a free --port, and a --host of this machine.") from error
    return blocks


def addresses(host: str) -> list[str]:
    """Where other devices can reach a server that listens on `host`."""
    if host == "localhost":
        return []
    try:
        address = ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return [host]
    if not address.is_unspecified:
        return [] if address.is_loopback else [host]
    own = (one.address for card in psutil.net_if_addrs().values() for one in card if one.family == socket.AF_INET)
    return [one for one in own if not one.startswith(("127.", "169.254."))]


def serve(*, host: str, port: int | None = None, examples: Path | None = None, browser: bool = False) -> None:
    blocks = launch(host=host, port=port, examples=examples, browser=browser)
    print(f"The explorer is at {blocks.local_url} (Ctrl-C stops it).", flush=True)
    for address in [] if os.environ.get("SPACE_ID") else addresses(host):
        url = f"http://{address}:{blocks.server_port}/"
        print(f"On your network it is at {url}. Photos travel there unencrypted, so use a network that you trust.")
        with contextlib.suppress(UnicodeEncodeError):
            segno.make_qr(url).terminal(compact=True)
        print(flush=True)
    later = threading.Timer(15, _compile_searches)  # once the first page has loaded
    later.daemon = True
    later.start()
    blocks.block_thread()
