"""The time of a frame, of a seed search that tries every seed, and of refusing a photo, each on one thread."""

import io
import os
import time

import numpy as np
import psutil
from PIL import Image

import embinv
from embinv.datasets.examples import load_examples
from embinv.system.registry import bundled_systems


def main() -> None:
    os.environ["EMBINV_THREADS"] = "1"
    face = load_examples()["collins"].face[None]
    times: dict[embinv.System, list[float]] = {embinv.load(name): [] for name in bundled_systems()}
    for system in [*times] * 10:  # They take turns, since a shared machine's speed drifts.
        embedding = system.embed(face)
        for _ in range(20):
            began = time.perf_counter()
            system.embed(system.invert(embedding))
            times[system].append(time.perf_counter() - began)
    for system, own in times.items():
        print(f"{system.name}, invert and embed again: median {1000 * np.median(own):.1f} ms")
    system = embinv.load()
    for size in system.block_sizes:
        noise = np.random.RandomState(0).standard_normal((1, system.length))  # No seed fits, so none ends the search.
        guess = embinv.attack("seed-search", noise, block_size=size, prior=system.prior)
        assert guess.seconds is not None
        print(f"All 65,536 seeds at K = {size}: {guess.seconds[0]:.2f} s")
    huge = io.BytesIO()
    Image.new("1", (12_000, 9_000)).save(huge, "png")
    for what, data in (("108 megapixels", huge.getvalue()), ("31 MB", bytes(31_000_000))):
        began, before = time.perf_counter(), psutil.Process().memory_info().rss
        try:
            embinv.read_photo(data)
        except embinv.PhotoError:
            grown = (psutil.Process().memory_info().rss - before) / 1e6
            print(f"Refused {what} in {1000 * (time.perf_counter() - began):.1f} ms, with {grown:.0f} MB more memory")


if __name__ == "__main__":
    main()
