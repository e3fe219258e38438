"""Whole classes on loopback, making the page's own requests: on Explore, on Compare, and with their cameras live."""

import argparse
import json
import random
import threading
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.harness import ROOT, Server, jpeg, server
from benchmarks.page import wait_until_idle
from benchmarks.video import frame_of
from embinv import PEMIU, load
from embinv.engine import to_uri
from embinv.photo.read import MAX_BYTES
from embinv.system.registry import DEFAULT

CLASSES, VISITORS, ARRIVAL_SECONDS = 10, 40, 20
SIZES = (32, 64, 16, 128, 64, 32)
PUPILS, PRESSING = 30, 10
THINKING_SECONDS = 2  # Background frames are fetched until the visitor moves on.


def post(url: str, body: bytes | dict[str, Any] | None, visitor: object = "") -> Any:
    data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
    with urllib.request.urlopen(
        urllib.request.Request(url, data, {"x-visitor": str(visitor)}), timeout=600
    ) as response:
        return json.load(response)


def visit(url: str, photo: bytes, *, delay: float, thinking: float) -> tuple[list[float], list[str]]:
    """The seconds to each first frame, the upload's included, and those frames' pictures."""
    time.sleep(delay)
    began = time.perf_counter()
    asked: dict[str, Any] = {"system": DEFAULT, "seed": 1}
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


def explore(root: Path) -> None:
    """Ten classes of 40 visitors, each with an upload and then five changes of K."""
    photos = [jpeg(example, 2) for example in ("collins", "obama", "hopper", "biden", "obama-2009")]
    arrivals = random.Random(0)
    with server(root=root) as running, ThreadPoolExecutor(VISITORS) as pool:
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


def compare(root: Path) -> None:
    """Thirty visitors each bring a face to Compare, and ten press New key. Waits are in the server's CPU seconds."""

    def spent(running: Server) -> float:
        return sum(running.process.cpu_times()[:2])

    def grid(visitor: int, key: int) -> float:
        began = spent(running)
        for spec in specs:
            row = {"embedding": faces[visitor], "spec": spec, "key": key, "levels": ["template", "pairs", "key"]}
            post(url + "ladder", row | {"system": system, "pairs": 128 if "tries" in config else [128]}, visitor)
        return spent(running) - began

    def unshuffling() -> float:
        began = spent(running)
        frame = {"embedding": faces[-1], "k": 32, "seed": 2, "attack": "unshuffle", "moves": [None]}
        post(url + "frames", frame | {"system": system}, "explorer")
        return spent(running) - began

    with server(root=root) as running, ThreadPoolExecutor(PUPILS) as pool:
        url, began = running.url + "embinv/", time.perf_counter()
        config = post(url + "config", None)  # embinv 0.2 offers no tries, and takes a list of numbers of pairs.
        system = config["defaultSystem"]
        faces = load(system).prior.draw(PUPILS + 1, seed=99).tolist()
        specs = [one["variants"][0]["spec"] for one in config["systems"][system]["protections"]]
        grid(PUPILS, 1)
        print(f"The first grid after the server starts: {time.perf_counter() - began:.1f} s")
        wait_until_idle(running)
        before = running.megabytes()
        print(f"A grid under a new key: {np.median([grid(PUPILS, key) for key in (101, 102, 103)]):.1f} CPU s")
        grids, waits = [pool.submit(grid, one, 1000 + one if one < PRESSING else 1) for one in range(PUPILS)], []
        while not all(one.done() for one in grids):
            time.sleep(0.5)
            waits.append(unshuffling())
        pressed, others = (max(one.result() for one in part) for part in (grids[:PRESSING], grids[PRESSING:]))
        print(f"The last visitor's grid: {max(pressed, others):.1f} CPU s, and {others:.1f} with no new key")
        print(f"Explore's unshuffle meanwhile: up to {max(waits):.1f} CPU s")
        time.sleep(3)
        print(f"Memory: {before:.0f} MB before the class, and {running.megabytes():.0f} MB after")


def live(root: Path) -> None:
    """Thirty cameras for 20 s, with an upload now and then."""
    frame: dict[str, Any] = {
        "k": 32,
        "seed": 1,
        "moved": 2,
        "picture": to_uri(np.asarray(Image.fromarray(frame_of("obama", 0)).resize((480, 360))), "jpeg"),
    }
    photo, over = jpeg("hopper", 12), threading.Event()

    def uploads() -> float:
        times = []
        for _ in range(9):
            time.sleep(1.5)
            began = time.perf_counter()
            asked = {"system": frame["system"], "face": post(url + "photo", photo)["faces"][0]}
            post(url + "frames", asked | {"embedding": post(url + "embed", asked), "k": 32, "seed": 1, "moves": [2]})
            times.append(time.perf_counter() - began)
        return float(np.median(times))

    def camera(visitor: int) -> int:
        return sum("frame" in post(url + "live", frame, visitor) for _ in iter(over.is_set, True))

    with server(root=root) as running, ThreadPoolExecutor(PUPILS) as pool:
        url = running.url + "embinv/"
        frame["system"] = post(url + "config", None)["defaultSystem"]
        frame["landmarks"] = post(url + "live", frame)["landmarks"]
        wait_until_idle(running)
        idle, cameras, began = uploads(), pool.map(camera, range(PUPILS)), time.perf_counter()
        busy = uploads()
        over.set()
        rates = np.array([*cameras]) / (time.perf_counter() - began)
    print(f"Each of {PUPILS} live visitors gets {rates.min():.2f} to {rates.max():.2f} faces a second")
    print(f"An upload takes {busy:.2f} s meanwhile, and {idle:.2f} s on the idle server")


def main() -> None:
    parts = {"explore": explore, "compare": compare, "live": live}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts, nargs="?", default="explore")
    parser.add_argument("--beside", type=Path, help="another checkout to run first, as from `git worktree add`")
    options = parser.parse_args()
    for root in filter(None, (options.beside, ROOT)):
        print(root.name)
        parts[options.part](root.resolve())


if __name__ == "__main__":
    main()
