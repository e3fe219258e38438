"""Ten classes of 40 visitors on loopback. Each makes the page's own requests: an upload, then five changes of K."""

import json
import random
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from benchmarks.harness import jpeg, server
from embinv import PEMIU
from embinv.photo.read import MAX_BYTES

CLASSES, VISITORS, ARRIVAL_SECONDS = 10, 40, 20
SIZES = (32, 64, 16, 128, 64, 32)
THINKING_SECONDS = 2  # Background frames are fetched until the visitor moves on.


def post(url: str, body: bytes | dict[str, Any]) -> Any:
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    with urllib.request.urlopen(url, data, timeout=60) as response:
        return json.load(response)


def visit(url: str, photo: bytes, *, delay: float, thinking: float) -> tuple[list[float], list[str]]:
    """The seconds to each first frame, the upload's included, and those frames' pictures."""
    time.sleep(delay)
    began = time.perf_counter()
    asked: dict[str, Any] = {"system": "arcface-mini", "seed": 1}
    asked["embedding"] = post(url + "embed", asked | {"face": post(url + "photo", photo)["faces"][0]})
    waits, pictures = [], []
    with ThreadPoolExecutor(1) as background:
        for size in SIZES:
            first, *rest = PEMIU(size).moves[::-1]
            pictures.append(post(url + "frames", asked | {"k": size, "moves": [first]})[0]["picture"])
            waits.append(time.perf_counter() - began)
            batches = [rest[start : start + 4] for start in range(0, len(rest), 4) if thinking]
            later = [background.submit(post, url + "frames", asked | {"k": size, "moves": moves, "background": True})
                     for moves in batches]  # fmt: skip
            time.sleep(thinking)
            for batch in later:
                if not batch.cancel() and batch.done():
                    batch.result()
            began = time.perf_counter()
    return waits, pictures


def main() -> None:
    photos = [jpeg(example, 2) for example in ("collins", "obama", "hopper", "biden", "obama-2009")]
    arrivals = random.Random(0)
    with server() as running, ThreadPoolExecutor(VISITORS) as pool:
        url = running.url + "embinv/"
        alone = [visit(url, photo, delay=0, thinking=0)[1] for photo in photos]
        for number in range(1, CLASSES + 1):
            # The later classes only fill the memory, so they come all at once and do not linger.
            spread, thinking = (ARRIVAL_SECONDS, THINKING_SECONDS) if number == 1 else (0, 0)
            visits = [
                pool.submit(visit, url, photos[i % len(photos)], delay=arrivals.uniform(0, spread), thinking=thinking)
                for i in range(VISITORS)
            ]
            waits, pictures = zip(*(one.result() for one in visits), strict=True)
            mixed_up = sum(seen != alone[i % len(photos)] for i, seen in enumerate(pictures))
            if number == 1:
                upload, new_k = (np.percentile(part, 95) for part in np.split(np.array(waits), [1], axis=1))
                print(f"95th percentile: {upload:.2f} s to the first reconstruction, {new_k:.2f} s for a new K")
            print(f"After {number * VISITORS} visitors: {running.megabytes():.0f} MB, no error, {mixed_up} mixed up")
        for bad in (b"no photo", photos[0][:9000], bytes(MAX_BYTES + 1)):
            try:
                post(url + "photo", bad)
            except urllib.error.URLError as error:
                print(f"Refused {len(bad)} bytes: {error}")
        print(f"Files left on disk: {len(running.files())}")


if __name__ == "__main__":
    main()
