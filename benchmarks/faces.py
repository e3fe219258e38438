"""How clean and how like the person the rebuilt faces are, on held-out people. It needs the train extra.

No number finds a damaged face, so it writes sheets on which this checkout's faces are mixed with another's. Count the
damaged ones by eye, and only then look into key.json to see whose they were.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

import embinv
from benchmarks.harness import ROOT
from embinv.datasets.faces import Face, catalogue, load_crops
from embinv.photo.geometry import SIZE
from embinv.training.export import load_weights
from embinv.training.loop import on_device
from embinv.training.networks import EmbedderNetwork
from embinv.training.photos import Photos
from embinv.training.recognisers import Recogniser
from embinv.vectors import cosine

COUNT, MEASURED = 100, 500  # faces of each kind on the sheets, and for a similarity
ACROSS, DOWN, SIDE = 10, 5, 150
FEWEST = 10  # portraits of a group that is reported
DRAW = "import sys, numpy, embinv; numpy.save(sys.argv[1], embinv.load().invert(numpy.load(sys.argv[1])))"


def drawn_by(checkout: Path, templates: np.ndarray) -> np.ndarray:
    with tempfile.TemporaryDirectory() as scratch:
        np.save(path := Path(scratch, "rows.npy"), templates)
        subprocess.run([sys.executable, "-c", DRAW, path], cwd=checkout, check=True)
        return np.load(path)


def samples_of(checkout: Path) -> np.ndarray:
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "embinv", "samples", scratch, "--count", str(COUNT)]
        subprocess.run(command, cwd=checkout, check=True, capture_output=True)
        return load_crops(catalogue([Path(scratch)]))[1]


def lightness(crops: np.ndarray) -> np.ndarray:
    """L* on the two cheeks."""
    levels = np.asarray(crops) / 255
    linear = np.where(levels > 0.04045, ((levels + 0.055) / 1.055) ** 2.4, levels / 12.92)
    luminance = linear @ [0.212671, 0.715160, 0.072169]
    light = np.where(luminance > 0.008856, 116 * np.cbrt(luminance) - 16, 903.3 * luminance)
    return np.array([np.mean([one[66:78, 32:44], one[66:78, 68:80]]) for one in light])


def held_out_photos(system: embinv.System, faces: list[Face]) -> Photos:
    """Which of them are clean, and the groups of those without labels, are a model's guess."""
    faces, crops = load_crops([face for face in faces if face.held_out])
    load_weights(embedder := EmbedderNetwork(), system.file("embedder.onnx"))
    return Photos(faces, crops, system.embed(crops), Recogniser(on_device(embedder).eval()).appearance(crops))


def write_sheets(folder: Path, kind: str, faces: np.ndarray, notes: list[str]) -> dict[str, str]:
    """Numbered and in a random order. It returns the note on each number."""
    order = np.random.RandomState(0).permutation(len(faces))
    for first in range(0, len(order), ACROSS * DOWN):
        sheet = Image.new("RGB", (ACROSS * SIDE, DOWN * SIDE))
        for place, row in enumerate(order[first : first + ACROSS * DOWN]):
            corner = (place % ACROSS * SIDE, place // ACROSS * SIDE)
            sheet.paste(Image.fromarray(faces[row]).resize((SIDE, SIDE), Image.Resampling.BICUBIC), corner)
            ImageDraw.Draw(sheet).text(
                corner, str(first + place), "yellow", font_size=15, stroke_width=2, stroke_fill=0
            )
        sheet.save(folder / f"{kind}-{first:03}.png")
    return {str(number): notes[row] for number, row in enumerate(order)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faces", type=Path, nargs="+", required=True, help="the training faces")
    parser.add_argument("--labels", type=Path, nargs="+", required=True)
    parser.add_argument("--beside", type=Path, nargs="*", default=[], help="other checkouts")
    parser.add_argument("--sheets", type=Path, help="a folder for the sheets")
    options, system = parser.parse_args(), embinv.load()
    photos = held_out_photos(system, catalogue(options.faces, options.labels))
    embeddings = photos.embeddings.cpu().numpy()
    clean = np.flatnonzero(photos.is_target)
    groups = photos.groups[clean]
    turns = [(groups[:row] == group).sum() for row, group in enumerate(groups)]
    shown = np.argsort(turns, kind="stable")[:COUNT]  # Each group takes a turn.
    some = embeddings[np.random.RandomState(0).permutation(len(embeddings))[:MEASURED]]
    shuffled = {moved: embinv.PEMIU(32, moved=moved).protect(some, seed=1) for moved in (0, 11, 16)}

    mixed: dict[str, list[tuple[np.ndarray, str]]] = {"clean": [], "shuffled": [], "samples": []}
    for checkout in (ROOT, *options.beside):
        print(checkout)
        rebuilt = drawn_by(checkout, embeddings[clean])
        errors = lightness(rebuilt) - lightness(photos.crops[clean])
        for group in np.unique(groups):
            if len(own := errors[groups == group]) >= FEWEST:
                print(
                    f"  Cheeks' L*, {len(own)} {group}: off by {np.abs(own).mean():.1f}, on average {own.mean():+.1f}"
                )
        mixed["clean"] += [(rebuilt[row], f"{checkout.name}, {groups[row]}") for row in shown]
        for moved, faces in zip(
            shuffled, np.split(drawn_by(checkout, np.vstack([*shuffled.values()])), 3), strict=True
        ):
            again = system.embed(faces)
            female = np.mean(system.gender(again) > 0.5)
            print(f"  K = 32, P = {moved}: similarity {cosine(again, some).mean():.3f}, {female:.0%} called female")
            mixed["shuffled"] += [(face, f"{checkout.name}, P = {moved}") for face in faces[: COUNT // 2] if moved]
        mixed["samples"] += [(face, checkout.name) for face in samples_of(checkout)]
    if options.sheets:
        options.sheets.mkdir(parents=True, exist_ok=True)
        key = {}
        for kind, both in mixed.items():
            faces = np.reshape([face for face, _ in both], (-1, SIZE, SIZE, 3))
            key[kind] = write_sheets(options.sheets, kind, faces, [note for _, note in both])
        (options.sheets / "key.json").write_text(json.dumps(key, indent=1))


if __name__ == "__main__":
    main()
