"""How quickly the page answers one visitor, measured in Chromium from the event to the next painted frame."""

import argparse
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import Page

from benchmarks.harness import chromium, jpeg, server, settle

# Resolves, in milliseconds, once the new picture is decoded and the frame that holds it has been drawn.
TIMED = """async (act) => {
  const image = document.querySelector("#reconstruction");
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
# The clock starts when the page is handed the file, and not while the file is copied into the browser.
HOLD_THE_UPLOAD = "addEventListener('change', (event) => event.stopPropagation(), { once: true, capture: true })"


def timed(page: Page, action: str) -> float:
    return page.evaluate(f"({TIMED})(() => {{ {action} }})")


def slide(name: str, index: int) -> str:
    return f"const s = document.querySelector('#{name}'); s.value = {index}; s.dispatchEvent(new Event('input'));"


def report(what: str, times: list[float]) -> None:
    print(
        f"{what}: median {np.median(times):.0f} ms, 95th percentile {np.percentile(times, 95):.0f} ms, n = {len(times)}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--screenshot", type=Path, help="also save the first screen here")
    screenshot = parser.parse_args().screenshot
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        began = time.perf_counter()
        with server() as running:
            page.goto(running.url)
            settle(page)
            print(f"Start of the server to a page with its example: {time.perf_counter() - began:.1f} s")
            page.wait_for_selector("#rsr-plot svg")
            settle(page, strip=True)
            if screenshot:
                page.screenshot(path=screenshot)
            report("P slider", [timed(page, slide("p", 5 * step % 16)) for step in range(100)])
            report("Reshuffle", [timed(page, "document.querySelector('#reshuffle').click()") for _ in range(20)])
            times = []
            for step in range(20):
                page.click("#reshuffle")  # so that no K is remembered
                settle(page)
                times.append(timed(page, slide("k", (step + 2) % 4)))
            report("New K", times)
            times = []
            for example in ("obama", "hopper", "biden", "collins") * 2:
                page.evaluate(HOLD_THE_UPLOAD)
                page.set_input_files("#photo", {"name": "a.jpg", "mimeType": "image/jpeg", "buffer": jpeg(example, 12)})
                times.append(timed(page, "document.querySelector('#photo').onchange()"))
            report("Upload of a 12-megapixel JPEG", times)
            page.select_option("#attack", "unshuffle")
            for name in page.locator("#system option").all_inner_texts():
                page.select_option("#system", name)
                settle(page)
            print(f"The server's memory, with every system and the search loaded: {running.megabytes():.0f} MB")


if __name__ == "__main__":
    main()
