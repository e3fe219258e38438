"""How quickly the page answers one visitor in Chromium, from a server and then as a static site."""

import argparse
import io
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from PIL import Image
from playwright.sync_api import Browser, Page

from benchmarks import site, timing
from benchmarks.harness import ROOT, Server, chromium, server, settle
from benchmarks.timing import SHOWN, new_k, report
from benchmarks.video import write_video


@contextmanager
def with_camera() -> Iterator[Browser]:
    """Its camera plays the example portraits."""
    with tempfile.TemporaryDirectory() as scratch:
        video = write_video(Path(scratch, "camera.y4m"), ["collins", "obama", "hopper"])
        with chromium(video) as browser:
            yield browser


def wait_until_idle(running: Server) -> None:
    while running.process.cpu_percent(0.5) > 10:
        pass


def served(browser: Browser, root: Path = ROOT) -> dict[str, float]:
    """Milliseconds, at the 95th percentile where there are several, for the checkout `root`."""
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    began = time.perf_counter()
    with server(root=root) as running:
        idle = partial(wait_until_idle, running)
        page.goto(running.url)
        page.wait_for_function(SHOWN)  # It looks at every frame, where `settle` waits ever longer between looks.
        found = {"Start": report("Start of the server to its example", [1000 * (time.perf_counter() - began)])}
        page.wait_for_selector("#rsr-plot svg", state="attached")
        page.wait_for_timeout(5000)  # The server starts to fit its attackers.
        idle()
        found["P slider"] = timing.p_slider(page)
        found["New K"] = report("New K", [new_k(page, step, pause=0) for step in range(24)])
        page.reload()
        settle(page, strip=True)
        found["Upload"] = timing.uploads(page, idle)
        if root == ROOT:
            timing.grids(page, idle)
            page.click("[data-tab=explore]")
        found["Live"] = timing.live(page)
        print(f"The server's memory: {running.megabytes():.0f} MB")
    page.close()
    return found


def _animation(page: Page, path: Path) -> None:
    page.click("#live")
    page.wait_for_timeout(3000)
    shots = [page.screenshot(clip={"x": 10, "y": 46, "width": 975, "height": 680}) for _ in range(32)]
    first, *rest = (Image.open(io.BytesIO(shot)).convert("RGB").resize((780, 544)) for shot in shots)
    first.save(path, save_all=True, append_images=rest, duration=160, loop=0, quality=70)


def screenshots(browser: Browser, folder: Path) -> None:
    with server() as running:
        page = browser.new_page(viewport={"width": 1366, "height": 768}, base_url=running.url)
        page.goto("?step=8")
        settle(page, strip=True)
        page.wait_for_selector("#det-plot .shown svg")
        page.wait_for_timeout(1500)
        page.screenshot(path=folder / "lesson.png")
        page.set_viewport_size({"width": 1366, "height": 930})
        page.goto("?tab=compare")
        page.wait_for_selector('#grid[aria-busy="false"]', timeout=300_000)
        page.screenshot(path=folder / "compare.png")
        page.goto("?tab=explore")
        settle(page, strip=True)
        _animation(page, folder / "live.webp")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--portraits", type=Path, help="a folder of photos, on which the site's scores are checked")
    parser.add_argument("--screenshots", type=Path, help="time nothing, and save the manual's pictures in this folder")
    options = parser.parse_args()
    with with_camera() as browser:
        if options.screenshots:
            return screenshots(browser, options.screenshots)
        print("From a server")
        served(browser)
    with with_camera() as browser, site.hosted() as host:
        print("As a site")
        site.measure(browser, host, sorted(options.portraits.glob("*.jpg")) if options.portraits else [])


if __name__ == "__main__":
    main()
