"""The time and memory of `embinv audit`, with the walkthrough's plugin and with all protections.

EMBINV_THREADS=1 times it on one thread. Runs that print the same mark gave the same figures.
"""

import argparse
import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

import embinv
from benchmarks.harness import ROOT
from embinv.vectors import unit

PHOTOS = 4


def run(count: int, root: Path, *, plugin: bool) -> None:
    prior, people = embinv.load().prior, np.arange(count) // PHOTOS
    rows = unit(prior.draw(count // PHOTOS, seed=1)[people] + 0.6 * prior.draw(count, seed=2))
    with tempfile.TemporaryDirectory() as scratch:
        path, mine = Path(scratch, "made-up.npz"), Path(scratch, "mine.py")
        np.savez(path, embeddings=rows, people=people, gender=np.where(rows[people * PHOTOS, 0] > 0, "female", "male"))
        mine.write_text(re.findall(r"```python\n(.*?)```", (ROOT / "docs/audit.md").read_text("utf-8"), re.DOTALL)[0])
        command = [sys.executable, "-m", "embinv", "audit", str(path), "--out", scratch]
        command += ["--plugin", str(mine), "--protection", "sign-flip"] * plugin
        began, peak = time.perf_counter(), 0
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, cwd=root, env=os.environ | {"PYTHONPATH": str(root)})
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.05)
        rows = json.loads(Path(scratch, "audit.json").read_bytes())["protections"]
    repeatable = json.dumps([row for row in rows if row["name"] != "ckks"])  # Each encryption is new.
    figures = hashlib.sha256(repeatable.encode()).hexdigest()[:8]
    what = f"{'One plugin' if plugin else 'All protections'} on {count:,} embeddings"
    print(f"{what}: {time.perf_counter() - began:.0f} s, {peak / 1e9:.2f} GB, figures {figures}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", type=int, nargs="*", default=[2000], help="numbers of embeddings")
    parser.add_argument("--plugin", type=int, nargs="*", default=[2000, 20_000, 200_000], help="the same")
    parser.add_argument("--checkout", type=Path, default=ROOT, help="time another one")
    options = parser.parse_args()
    for counts, plugin in ((options.all, False), (options.plugin, True)):
        for count in counts:
            run(count, options.checkout.resolve(), plugin=plugin)


if __name__ == "__main__":
    main()
