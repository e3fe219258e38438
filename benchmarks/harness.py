"""A real server on loopback and a real Chromium, for the benchmarks and the browser tests."""

import io
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
from PIL import Image
from playwright.sync_api import Browser, Page, sync_playwright

from embinv._util.files import bundled

ROOT = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Server:
    url: str
    process: psutil.Process
    folder: Path  # its working, temporary, data and cache folders are all in here
    log: Path
    port: int

    def files(self) -> list[Path]:
        return [path for path in self.folder.rglob("*") if path.is_file()]

    def megabytes(self) -> float:
        return sum(one.memory_info().rss for one in (self.process, *self.process.children())) / 1e6


def run(*arguments: object, quiet: bool = False, **environment: str) -> float:
    """A command of embinv in a process of its own. It returns the seconds that it took."""
    began = time.monotonic()
    command = [sys.executable, "-m", "embinv", *map(str, arguments)]
    subprocess.run(command, check=True, env=os.environ | environment, stdout=subprocess.DEVNULL if quiet else None)
    return time.monotonic() - began


@contextmanager
def server(
    command: Sequence[str] = ("-m", "embinv", "serve"),
    *,
    root: Path = ROOT,
    port: int = 0,
    python: Path | str = sys.executable,
    **environment: str,
) -> Iterator[Server]:
    """The server of the checkout `root`, on `port` or on a free one."""
    if not port:
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as scratch:
        folder, log, url = Path(scratch, "disk"), Path(scratch, "log"), f"http://127.0.0.1:{port}/"
        folder.mkdir()
        places = dict.fromkeys(("TMPDIR", "GRADIO_TEMP_DIR", "EMBINV_HOME", "EMBINV_CACHE"), str(folder))
        variables = os.environ | places | {"GRADIO_SERVER_PORT": str(port), "PYTHONPATH": str(root)} | environment
        with log.open("w") as output:
            process = psutil.Popen([str(python), *command], cwd=folder, env=variables, stdout=output, stderr=output)
        try:
            deadline = time.monotonic() + 300
            while "The explorer is at" not in log.read_text():
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"The server did not start:\n{log.read_text()}")
                time.sleep(0.02)
            yield Server(url, process, folder, log, port)
        finally:
            process.kill()
            process.wait()


@contextmanager
def chromium(video: Path | None = None) -> Iterator[Browser]:
    flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-gpu"]
    flags += ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    flags += [f"--use-file-for-fake-video-capture={video}"] if video else []
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


def settle(page: Page, *, strip: bool = False) -> None:
    """Wait until the page shows the current setting, and with `strip` until every P has arrived."""
    page.wait_for_selector('.stage[aria-busy="false"]')
    if strip:
        page.wait_for_selector("#strip-progress.done", state="attached")


def jpeg(example: str, megapixels: float, *, grain: float = 0.08) -> bytes:
    """An example portrait as a photo of this size, with grain so that it decodes as slowly as a camera's."""
    height = round((megapixels * 0.75e6) ** 0.5)
    photo = Image.new("RGB", (height * 4 // 3, height), "grey")
    photo.paste(
        Image.open(bundled("assets") / "examples" / f"{example}.jpg").resize((height, height)), (height // 6, 0)
    )
    buffer = io.BytesIO()
    Image.blend(photo, Image.effect_noise(photo.size, 60).convert("RGB"), grain).save(buffer, "jpeg", quality=92)
    return buffer.getvalue()
