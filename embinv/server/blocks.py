"""The Gradio app, launched with everything that keeps or reports data switched off."""

import os

import gradio as gr
from starlette.middleware import Middleware

from embinv.page import files
from embinv.page.config import PageConfig
from embinv.photo.read import MAX_BYTES
from embinv.server.addresses import cannot_listen
from embinv.server.api import Api
from embinv.server.guard import Guard
from embinv.server.lanes import Lanes
from embinv.server.routes import routes
from embinv.server.uploads import Uploads

_START = 'import(new URL("embinv/static/main.js", document.baseURI)).then((page) => page.start(element));'


def _bypass_proxy(host: str) -> None:
    """Gradio calls its own server as it starts, which a school's proxy cannot reach."""
    listed = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    if listed != "*":
        own = ",".join(filter(None, (listed, "localhost", "127.0.0.1", host.strip("[]"))))
        os.environ.update(no_proxy=own, NO_PROXY=own)


def start_blocks(
    page_config: PageConfig, *, host: str, port: int | None, tls: tuple[str | None, str | None]
) -> gr.Blocks:
    lanes, uploads = Lanes(), Uploads()
    api = Api(lanes, uploads)
    with gr.Blocks(title="embinv: what a face template gives away", analytics_enabled=False, fill_width=True) as blocks:
        gr.HTML(files.body(on_device=False), js_on_load=_START, apply_default_css=False)
        api.register(blocks)
    _bypass_proxy(host)
    try:
        blocks.queue(max_size=64, api_open=False).launch(
            server_name=host,
            server_port=port,
            ssl_certfile=tls[0],
            ssl_keyfile=tls[1],
            ssl_verify=False,  # It only calls itself, under a name that the certificate need not have.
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
            head=files.head(),
            app_kwargs={"routes": [*routes(page_config, lanes, uploads), api.route], "middleware": [Middleware(Guard)]},
        )
    except (OSError, OverflowError) as error:
        raise cannot_listen(host, port) from error
    return blocks
