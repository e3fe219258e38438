"""This checkout against an earlier one, in one run: the page, a burst of uploads, and `embinv evaluate`."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.error
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.classroom import VISITORS, post
from benchmarks.harness import ROOT, chromium, jpeg, server
from benchmarks.page import served, with_camera
from benchmarks.timing import SHOWN

PAPER = ("verification", "reversibility", "gender", "complexity", "attackers")


def burst(root: Path) -> None:
    photo = jpeg("obama", 12, grain=0.45)

    def upload(url: str) -> float | None:
        try:
            post(url, photo)
        except (urllib.error.URLError, ConnectionError):
            return None
        return time.perf_counter()

    with server(root=root) as running, ThreadPoolExecutor(VISITORS) as pool:
        began = time.perf_counter()
        ends = list(pool.map(upload, [running.url + "embinv/photo"] * VISITORS))
    last = max(filter(None, ends)) - began
    print(f"{VISITORS} uploads of {len(photo) / 1e6:.1f} MB: {ends.count(None)} refused, the last after {last:.1f} s")


def first_start(root: Path) -> None:
    """Install a copy with its own start.py, and time the first start after that."""
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(
            root, Path(scratch, "copy"), ignore=shutil.ignore_patterns(".*", "__pycache__", "node_modules")
        )
        began = time.perf_counter()
        subprocess.run([sys.executable, "-c", "import start; start.install('')"], cwd=copy, check=True)
        with chromium() as browser:
            page, installed = browser.new_page(), time.perf_counter()
            with server(root=copy, python=copy / ".venv/bin/python") as running:
                page.goto(running.url)
                page.wait_for_function(SHOWN)
                waited = time.perf_counter() - installed
        print(f"{root.name}: installed in {installed - began:.0f} s, and the first page came {waited:.1f} s later")


def evaluate(root: Path, arguments: list[str], cache: Path) -> float:
    command = [sys.executable, "-m", "embinv", "evaluate", *arguments, "--only", *PAPER, "--out", str(cache / "report")]
    began = time.perf_counter()
    subprocess.run(
        command, cwd=root, env=os.environ | {"EMBINV_CACHE": str(cache), "PYTHONPATH": str(root)}, check=True
    )
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("earlier", type=Path, help="another checkout, as from `git worktree add`")
    parser.add_argument("--runs", type=int, default=3, help="of the page, whose median counts")
    parser.add_argument("--install", action="store_true", help="also time the first start after an install")
    parser.add_argument("--keep", type=Path, help="a new folder that keeps the two evaluations' caches and reports")
    parser.add_argument("--evaluate", nargs=argparse.REMAINDER, help="also time `embinv evaluate` with these options")
    options = parser.parse_args()
    roots = (options.earlier.resolve(), ROOT)
    if options.runs:
        with with_camera() as browser:
            runs = [[served(browser, root) for root in roots] for _ in range(options.runs)]
        for name in runs[0][0]:
            before, now = np.median([[one[name] for one in run] for run in runs], axis=0)
            print(f"{name}: {before:.0f} ms earlier, {now:.0f} ms now, {now / before:.0%}")
        for root in roots:
            burst(root)
    for root in roots if options.install else ():
        first_start(root)
    if options.evaluate:
        with tempfile.TemporaryDirectory() as scratch:
            folder = (options.keep or Path(scratch)).resolve()
            before, now = (
                evaluate(root, options.evaluate, folder / name)
                for root, name in zip(roots, ("earlier", "now"), strict=True)
            )
        print(f"embinv evaluate: {before / 60:.1f} min earlier, {now / 60:.1f} min now, {now / before:.0%}")


if __name__ == "__main__":
    main()
