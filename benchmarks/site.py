"""What the static site costs a visitor: bytes, time and memory. `benchmarks.page` runs it."""

import gzip
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Event, Thread
from typing import Any

import numpy as np
import psutil
from playwright.sync_api import Browser, Page, expect

import embinv
from benchmarks import timing
from benchmarks.harness import jpeg, run, settle


@dataclass(frozen=True)
class Host:
    url: str
    sent: set[Path]

    def megabytes(self) -> float:
        """Of the files sent so far, as a host that compresses would send them."""
        files = [path / "index.html" if path.is_dir() else path for path in self.sent.copy() if path.exists()]
        return sum(len(gzip.compress(path.read_bytes(), 6)) for path in files) / 1e6


@contextmanager
def hosted() -> Iterator[Host]:
    sent: set[Path] = set()
    with tempfile.TemporaryDirectory() as folder:
        print(f"The site was built in {run('site', folder):.0f} s")

        class Handler(SimpleHTTPRequestHandler):
            def __init__(self, *arguments: Any) -> None:
                super().__init__(*arguments, directory=folder)

            def log_message(self, *_: Any) -> None:
                sent.add(Path(self.translate_path(self.path)))

        with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
            Thread(target=server.serve_forever, daemon=True).start()
            yield Host(f"http://127.0.0.1:{server.server_port}/", sent)
            server.shutdown()


def _renderers() -> list[psutil.Process]:
    """The browser's processes that hold a page and its workers."""
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            found += [process] if "--type=renderer" in " ".join(process.cmdline()) else []
    return found


def _tab() -> psutil.Process:
    return max(_renderers(), key=lambda process: process.memory_info().rss)


@contextmanager
def _peak_memory(what: str) -> Iterator[None]:
    tab, done, sizes = _tab(), Event(), []

    def watch() -> None:
        while not done.wait(0.05):
            sizes.append(tab.memory_info().rss)

    Thread(target=watch, daemon=True).start()
    yield
    done.set()
    print(f"The tab's peak memory, {what}: {max(sizes) / 1e6:.0f} MB")


def _wait_until_idle() -> None:
    tab = _tab()
    while tab.cpu_percent(0.5) > 15:
        pass


def _downloads(browser: Browser, host: Host) -> None:
    """Without the service worker, which goes on to fetch the rest for use with no network."""
    with browser.new_context(viewport={"width": 1366, "height": 768}, service_workers="block") as context:
        page = context.new_page()
        page.route("**/parts/*", lambda route: route.abort())
        page.goto(host.url)
        settle(page, strip=True)
        for key in ("End", "Home"):
            page.locator("#k").press(key)
            settle(page, strip=True)
        print(f"Sent until the example's sliders work: {host.megabytes():.2f} MB")
        page.unroute("**/parts/*")
        began = time.perf_counter()
        page.reload()
        settle(page)
        page.set_input_files("#photo", {"name": "a.jpg", "mimeType": "image/jpeg", "buffer": jpeg("hopper", 1)})
        expect(page.locator("#credit")).to_have_text("Your photo", timeout=120_000)
        settle(page)
        waited = time.perf_counter() - began
        print(f"Sent until a visitor's own face is rebuilt: {host.megabytes():.1f} MB, after {waited:.1f} s")


def _scores(page: Page, host: Host, portraits: Sequence[Path]) -> None:
    system, gaps = embinv.load(), []
    page.goto(f"{host.url}?p=0")
    settle(page)
    for number, path in enumerate(portraits, 1):
        page.set_input_files("#photo", path)
        expect(page.locator("#credit")).to_have_text(f"Your photo {number}".removesuffix(" 1"), timeout=120_000)
        settle(page)
        embedding = system.embed(embinv.align(embinv.read_photo(path))[None])
        wanted = system.compare(system.embed(system.invert(embedding)), embedding)[0]
        gaps.append(abs(float(page.inner_text("#score")) - wanted))
    print(f"The shown score of {len(gaps)} portraits is off by {np.mean(gaps):.3f}, and by {max(gaps):.3f} at most")


def measure(browser: Browser, host: Host, portraits: Sequence[Path]) -> None:
    _downloads(browser, host)
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    page.goto(host.url)
    settle(page, strip=True)
    with _peak_memory("on Explore, with uploads of 12 megapixels and Live"):
        page.wait_for_function("() => performance.getEntriesByName('ready').length", timeout=120_000)
        _wait_until_idle()
        timing.uploads(page, _wait_until_idle)
        timing.p_slider(page)
        timing.live(page)
    with _peak_memory("with Compare too"):
        timing.grids(page, _wait_until_idle)
    page.reload()
    page.click("[data-tab=explore]")
    _, example = page.locator("[data-tab=compare]").evaluate(timing.GRID)
    print(f"Compare, the first grid of the example: {example / 1000:.1f} s")
    if portraits:
        _scores(page, host, portraits)
