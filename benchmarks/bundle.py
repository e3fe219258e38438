"""Fit the adapters through which the other bundled systems reach the one inverter. Run it whenever that changes."""

import argparse
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

import embinv
from embinv._util.cache import resumable
from embinv._util.files import bundled
from embinv.datasets.faces import Face, catalogue, load_crops, sample
from embinv.fitting.add import add, corrected
from embinv.fitting.models import open_model
from embinv.system.adapter import Adapter
from embinv.system.manifest import writing
from embinv.system.registry import DEFAULT, bundled_systems

FACES, HELD_OUT = 12_000, 200


def dlib(faces: Sequence[Face]) -> None:
    """As `embinv add` does."""
    folder = bundled("models") / "dlib"
    shutil.rmtree(folder, ignore_errors=True)
    manifest = add(open_model("dlib"), folder, faces, base=embinv.load()).manifest
    manifest.description = (
        "The model of face_recognition and face-api.js. Our adapter and inverter, and none of its weights."
    )
    with writing(folder, manifest) as scratch:
        (scratch / "fitted.npz").unlink()


def relative(name: str, faces: Sequence[Face]) -> None:
    """Our own embedders need only a linear map. Their prior, gender probe and thresholds stay."""
    system, base = embinv.load(name), embinv.load()
    faces, crops = load_crops(faces)
    held_out = np.array([face.held_out for face in faces])
    source, target = system.embed_data_set(crops), base.embed_data_set(crops)
    adapter = Adapter.fit(source[~held_out], target[~held_out])
    adapter = corrected(adapter, source[~held_out], source[held_out][:HELD_OUT], lambda x: system.embed(base.invert(x)))
    manifest = system.manifest
    manifest.inverter_of, manifest.licence = base.name, base.manifest.licence
    manifest.provenance.pop("inverter", None)
    manifest.provenance["borrowing"] = {"faces": len(faces)}
    with writing(system.folder, manifest) as scratch:
        (scratch / "inverter.onnx").unlink(missing_ok=True)
        replace(adapter, weight=adapter.weight.astype(np.float16)).save(scratch / "adapter.npz")


@resumable("bundle")
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("systems", nargs="*", help="by default all")
    parser.add_argument("--faces", type=Path, nargs="+", required=True)
    parser.add_argument("--labels", type=Path, nargs="+", default=[])
    options = parser.parse_args()
    faces = sample(catalogue(options.faces, options.labels), FACES)
    for name in options.systems or bundled_systems():
        if name == "dlib":
            dlib(faces)
        elif name != DEFAULT:
            relative(name, faces)


if __name__ == "__main__":
    main()
