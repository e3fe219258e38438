"""Make the bundled system `dlib`: fit it as `embinv add` does, and let it share its inverter with a bundled system."""

import argparse
import shutil
from pathlib import Path

import embinv
from embinv._util.cache import resumable
from embinv._util.files import bundled
from embinv.datasets.faces import catalogue, sample
from embinv.fitting.add import add
from embinv.fitting.models import open_model
from embinv.system.manifest import writing
from embinv.system.registry import LENDER


@resumable("dlib")
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faces", type=Path, nargs="+", required=True)
    parser.add_argument("--labels", type=Path, nargs="+", default=[])
    options, base, folder = parser.parse_args(), embinv.load(LENDER), bundled("models") / "dlib"
    shutil.rmtree(folder, ignore_errors=True)
    faces = sample(catalogue(options.faces, options.labels), 12_000)
    manifest = add(open_model("dlib"), folder, faces, base=base).manifest
    manifest.description = (
        "The model of face_recognition and face-api.js. Our adapter and inverter, and none of its weights."
    )
    manifest.inverter_of = base.name
    with writing(folder, manifest) as scratch:
        for name in ("inverter.onnx", "fitted.npz"):
            (scratch / name).unlink()


if __name__ == "__main__":
    main()
