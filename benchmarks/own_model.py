"""The whole route for a model that embinv never sees, on face-api.js and on Human. It needs Node.js.

First run this in an empty folder, and name that folder with --packages:

    npm install @vladmandic/face-api@1.7.15 @vladmandic/human@3.3.6 @tensorflow/tfjs@4.22.0 \\
        @tensorflow/tfjs-backend-wasm@4.22.0 jpeg-js pngjs
"""

import argparse
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.harness import run
from embinv.datasets.lfw import Lfw, person


def _write_photos(lfw: Lfw, folder: Path, people: int) -> None:
    """Two photos of each person."""
    pairs = list({person(one.first): one for one in lfw.comparisons if one.mated}.values())
    for pair in pairs[:: len(pairs) // people][:people]:
        (own := folder / person(pair.first)).mkdir(parents=True)
        for name in (pair.first, pair.second):
            (own / f"{Path(name).stem}.jpg").write_bytes(lfw.images[name]())


def _route(model: str, scratch: Path, packages: Path, samples: int) -> None:
    embinv = partial(run, EMBINV_HOME=str(scratch / "home"))

    def embedded(folder: Path) -> Path:
        out = scratch / f"{model}-{folder.name}.json"
        subprocess.run(["node", Path(__file__).with_name("embed.mjs"), model, folder, out], cwd=packages, check=True)
        return out

    stored = embedded(scratch / "photos")
    if model == "human":  # No bundled system knows its vectors.
        embinv("samples", scratch / "samples", "--count", samples)
        embinv("add", "--embeddings", embedded(scratch / "samples"), "--faces", scratch / "samples", "--name", model)
    embinv("invert", stored, "--out", f"{scratch / model}/", "--json", quiet=True)
    rebuilt = embedded(scratch / model)
    embinv("invert", stored, "--rebuilt", rebuilt)
    if model == "face-api":  # at the threshold that its manual gives
        embinv("invert", stored, "--rebuilt", rebuilt, "--threshold", 0.6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+", choices=("face-api", "human"))
    parser.add_argument("--packages", type=Path, required=True)
    parser.add_argument("--lfw", type=Path)
    parser.add_argument("--people", type=int, default=150)
    parser.add_argument("--samples", type=int, default=2000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        _write_photos(Lfw(options.lfw), Path(scratch, "photos"), options.people)
        for model in options.models:
            print(model, flush=True)
            _route(model, Path(scratch), options.packages, options.samples)


if __name__ == "__main__":
    main()
