"""Start the server: load the models while Gradio is imported, and say where the page is."""

import contextlib
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from threadpoolctl import threadpool_limits

from embinv.attacks import attack
from embinv.attacks.leaked_pairs import USUAL_PAIRS
from embinv.errors import EmbinvError
from embinv.page.answers.compare import Ladder
from embinv.page.answers.explore import Frames
from embinv.page.answers.faces import Embed
from embinv.page.answers.offer import offered, open_system
from embinv.page.config import PageConfig
from embinv.pipeline.attackers import ONE_FACE
from embinv.protections.seeds import FIRST_KEY
from embinv.server.addresses import addresses, announce, listening
from embinv.server.certificate import Https, files_of
from embinv.server.doorway import open_doorway
from embinv.system import registry

if TYPE_CHECKING:
    import gradio as gr

_FIRST_LOOK = 8  # seconds, for which the first visitor has the cores alone


def _prepare(examples: Path | None) -> PageConfig:
    """Load the default system before the first visitor comes. Aligning the examples loads the detector."""
    page_config = PageConfig(examples)
    embedding = Embed(system=registry.DEFAULT, face=next(iter(page_config.examples.values()))["face"]).answer()
    Frames(system=registry.DEFAULT, embedding=embedding, k=32, seed=0, moves=[0]).answer()
    return page_config


def _prepare_attackers() -> None:
    """Fit what the Compare tab opens with. A visitor who is there already begins at the other end."""
    time.sleep(_FIRST_LOOK)
    system = open_system(registry.DEFAULT)
    somebody = system.prior.draw(1)[0].tolist()
    for default, *_ in offered(system)[::-1]:
        with contextlib.suppress(EmbinvError):  # The page names a plugin's fault in its row.
            Ladder(
                system=system.name,
                embedding=somebody,
                spec=default.spec,
                key=FIRST_KEY,
                levels=[*ONE_FACE],
                pairs=USUAL_PAIRS,
            ).answer()
    attack("seed-search", system.prior.mean[None], block_size=128, prior=system.prior)


def launch(*, host: str, port: int | None, examples: Path | None, https: Https | None) -> tuple["gr.Blocks", int]:
    """Start the server in a thread of its own, and return it with its port."""
    threadpool_limits(1, "blas")  # The lanes share out the cores. More threads would only spin against them.
    with ThreadPoolExecutor(1) as beside:
        page_config = beside.submit(_prepare, examples)
        from embinv.server.blocks import start_blocks

    tls = files_of(https, addresses(host))
    doorway = listening(host, port) if https else None
    if doorway:
        with socket.create_server(("127.0.0.1", 0)) as free:
            host, port = free.getsockname()
    blocks = start_blocks(page_config.result(), host=host, port=port, tls=tls)
    if doorway:
        open_doorway(doorway, blocks.server_port)
    threading.Thread(target=page_config.result().config, daemon=True).start()  # while the browser loads Gradio
    return blocks, doorway.getsockname()[1] if doorway else blocks.server_port


def serve(
    *,
    host: str,
    port: int | None = None,
    examples: Path | None = None,
    browser: bool = False,
    https: Https | None = None,
) -> None:
    blocks, port = launch(host=host, port=port, examples=examples, https=https)
    warning = "Photos travel there unencrypted, and phones give it no camera. --https mends both."
    announce(host, port, encrypted=bool(https), browser=browser, warning=warning)
    threading.Thread(target=_prepare_attackers, daemon=True).start()
    blocks.block_thread()
