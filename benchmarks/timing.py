"""Timings of an open page, from the event to the next painted frame. They suit a server's page and a site alike."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from playwright.sync_api import Page

from benchmarks.harness import jpeg, settle

Idle = Callable[[], None]  # waits until whatever computes the page's answers has nothing to do

# Resolves, in milliseconds, once the new picture is decoded and the frame that holds it has been drawn.
TIMED = """async (selector, act) => {
  const image = document.querySelector(selector);
  const before = image.src;
  await new Promise((resolve) => setTimeout(resolve, 30 + 20 * Math.random()));
  const began = performance.now();
  act();
  while (image.src === before) {
    if (performance.now() - began > 20000) throw new Error("The picture did not change.");
    await new Promise((resolve) => setTimeout(resolve, 1));
  }
  await image.decode();
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  return performance.now() - began;
}"""
# Presses a button, and resolves to the milliseconds until the first row and the whole grid are drawn.
GRID = """async (button) => {
  const began = performance.now();
  const painted = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  const until = async (selector) => {
    while (!document.querySelector(selector)) await new Promise((resolve) => setTimeout(resolve, 2));
    await painted();
    return performance.now() - began;
  };
  button.click();
  await painted();
  return [await until('.protection [aria-busy="false"]'), await until('#grid[aria-busy="false"]')];
}"""
# Each live face is timed from the taking of its frame until it has been decoded and painted.
WATCH = """window.delays = [];
new PerformanceObserver(async (list) => {
  await document.querySelector("#reconstruction").decode().catch(() => {});
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  delays.push(...list.getEntries().map((entry) => performance.now() - entry.startTime));
}).observe({ type: "measure" })"""
SHOWN = "() => document.querySelector('.stage[aria-busy=false] #reconstruction')?.naturalWidth"
# The clock starts when the page is handed the file, and not while the file is copied into the browser.
HOLD_THE_UPLOAD = "addEventListener('change', (event) => event.stopPropagation(), { once: true, capture: true })"
LIVE_SECONDS = 12


def timed(page: Page, action: str, picture: str = "#reconstruction") -> float:
    return page.evaluate(f"({TIMED})({picture!r}, () => {{ {action} }})")


def slide(name: str, index: int) -> str:
    return f"const s = document.querySelector('#{name}'); s.value = {index}; s.dispatchEvent(new Event('input'));"


def report(what: str, times: list[float]) -> float:
    slow = float(np.percentile(times, 95))
    print(f"{what}: median {np.median(times):.0f} ms, 95th percentile {slow:.0f} ms, n = {len(times)}")
    return slow


def p_slider(page: Page) -> float:
    settle(page, strip=True)
    return report("P slider", [timed(page, slide("p", 5 * step % 16)) for step in range(1, 61)])


def new_k(page: Page, step: int, pause: float) -> float:
    """A K that has not been shown with this seed. During the `pause`, in seconds, the page may fetch it ahead."""
    page.click("#reshuffle")
    settle(page)
    page.wait_for_timeout(1000 * pause)
    return timed(page, slide("k", (step + 2) % 4))


def uploads(page: Page, idle: Idle) -> float:
    times = []
    with tempfile.TemporaryDirectory() as scratch:
        for example in ("obama", "hopper", "biden", "collins") * 2:
            (path := Path(scratch, "photo.jpg")).write_bytes(jpeg(example, 12))
            page.evaluate(HOLD_THE_UPLOAD)
            page.set_input_files("#photo", path)
            settle(page, strip=True)
            idle()
            times.append(timed(page, "document.querySelector('#photo').onchange()"))
    return report("Upload of a 12-megapixel JPEG", times)


def grids(page: Page, idle: Idle) -> None:
    """For faces that `uploads` has left in the list, since a site knows the examples' answers beforehand."""
    _, first = page.locator("[data-tab=compare]").evaluate(GRID)
    print(f"Compare, the first grid of a visitor's own face: {first / 1000:.1f} s")
    idle()
    times = [page.locator(".compare-top .thumbs button").nth(place).evaluate(GRID) for place in (1, 2, 3, 4)]
    report("Compare, a new face's first row", [row for row, _ in times])
    report("Compare, a new face's whole grid", [whole for _, whole in times])


def live(page: Page) -> float:
    """The milliseconds that each face takes. The camera is left on."""
    page.click("#live")
    page.wait_for_timeout(3000)
    page.evaluate(WATCH)
    page.wait_for_timeout(1000 * LIVE_SECONDS)
    delays = page.evaluate("delays")
    print(f"Live: {len(delays) / LIVE_SECONDS:.1f} painted faces a second")
    report("Live, from the camera's frame to the painted face", delays)
    return 1000 * LIVE_SECONDS / len(delays)
