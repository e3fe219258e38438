"""The time and memory of `embinv audit` with all protections, and the time of opening an IronMask template."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

import embinv
from embinv.vectors import unit

PHOTOS = 4


def main() -> None:
    system = embinv.load()
    scheme = embinv.protection("ironmask")
    templates = scheme.protect(system.prior.draw(50), seed=1)
    seconds = embinv.attack("codeword-search", templates, protection=scheme, prior=system.prior).seconds
    assert seconds is not None
    print(f"codeword-search: {seconds.mean():.3f} s a template, and {seconds.max():.3f} s at most")
    for count in (2000, 200_000):
        people = np.arange(count) // PHOTOS
        rows = unit(system.prior.draw(count // PHOTOS, seed=1)[people] + 0.6 * system.prior.draw(count, seed=2))
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "made-up.npz")
            np.savez(
                path, embeddings=rows, people=people, gender=np.where(rows[people * PHOTOS, 0] > 0, "female", "male")
            )
            command = [sys.executable, "-m", "embinv", "audit", str(path), "--out", scratch]
            began, peak = time.perf_counter(), 0
            process = psutil.Popen(command, stdout=subprocess.DEVNULL)
            while process.poll() is None:
                peak = max(peak, process.memory_info().rss)
                time.sleep(0.05)
        print(
            f"{count:,} embeddings: {time.perf_counter() - began:.0f} s, {peak / 1e9:.2f} GB, exit {process.returncode}"
        )


if __name__ == "__main__":
    main()
