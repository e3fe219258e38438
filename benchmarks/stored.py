"""From stored embeddings to faces: dlib's own encodings, telling systems apart, fitting on samples, and reading."""

import argparse
import tempfile
from itertools import cycle
from pathlib import Path

import numpy as np
from PIL import Image

import embinv
from benchmarks import formats
from benchmarks.harness import run
from benchmarks.judge import mated_crops
from embinv._util.cache import resumable
from embinv.datasets.faces import catalogue
from embinv.datasets.lfw import Lfw
from embinv.embedders.dlib import weights
from embinv.paper.groups import POOR_PHOTOS
from embinv.photo.find import find_faces
from embinv.system import System
from embinv.system.origin import check_origin
from embinv.vectors import restored


def _passes(system: System, row: np.ndarray) -> bool:
    try:
        check_origin(system, row[None])
    except embinv.DataError:
        return False
    return True


def _mated(options: argparse.Namespace) -> tuple[Lfw, list[str], list[str]]:
    lfw = Lfw(options.lfw, None, options.labels)
    pairs = [one for one in lfw.comparisons if one.mated]
    pairs = pairs[:: len(pairs) // options.pairs][: options.pairs]
    return lfw, [one.first for one in pairs], [one.second for one in pairs]


def dlib_encodings(options: argparse.Namespace) -> None:
    """Whole photos through dlib's detector and landmarks, as face_recognition does. So are the rebuilt faces."""
    import dlib

    detector, landmarks = (
        dlib.get_frontal_face_detector(),
        dlib.shape_predictor(weights("shape_predictor_5_face_landmarks")),
    )
    network = dlib.face_recognition_model_v1(weights("dlib_face_recognition_resnet_model_v1"))

    def encode(photo: np.ndarray) -> np.ndarray:
        middle = photo.shape[1] / 2
        box = min(detector(photo, 1), key=lambda one: abs(one.center().x - middle), default=None)
        return np.array(network.compute_face_descriptor(photo, landmarks(photo, box))) if box else np.full(128, np.nan)

    system, (lfw, *names) = embinv.load("dlib"), _mated(options)
    first, second = (np.array([encode(embinv.read_photo(lfw.images[name]())) for name in side]) for side in names)
    found = np.isfinite(first + second).all(1)
    first, second = first[found], second[found]
    faces = system.invert(first)
    print(
        f"{found.sum()} pairs. Recognised as dlib's from one vector: {np.mean([_passes(system, x) for x in first]):.1%}"
    )
    print(f"The photos themselves pass at 0.6: {np.mean(np.linalg.norm(first - second, axis=1) < 0.6):.1%}")
    detected = np.array([encode(np.pad(face, ((32, 32), (32, 32), (0, 0)), "edge")) for face in faces])
    for how, again in (("by dlib's detector", detected), ("as aligned", system.embed(faces))):
        same, other = (np.mean(np.linalg.norm(again - side, axis=1) < 0.6) for side in (first, second))
        print(f"Rebuilt faces {how}: {same:.1%} pass against the same photo, and {other:.1%} against another")
    if options.sheet:
        originals = lfw.crops(np.array(names[0])[found][:240:10].tolist())[1]
        rows = [np.hstack([*side[at : at + 12]]) for at in (0, 12) for side in (originals, faces[:240:10])]
        Image.fromarray(np.vstack(rows)).save(options.sheet)


def origin(options: argparse.Namespace) -> None:
    """The share of single vectors that pass as each system's. Half of the photos are made poor."""
    clean, random = mated_crops(Lfw(options.lfw), options.pairs)[0], np.random.RandomState(0)
    poor = np.stack([fault.apply(crop, random) for crop, fault in zip(clean, cycle([*POOR_PHOTOS.values()][1:]))])
    systems = [*map(embinv.load, options.systems)]
    made = {
        (system.name, kind): system.embed(crops)
        for system in systems
        for kind, crops in (("clean", clean), ("poor", poor))
    }
    made |= {("random", str(length)): random.standard_normal((len(clean), length)) for length in (128, 512)}
    for (name, kind), rows in made.items():
        shares = (
            f"{one.name} {np.mean([_passes(one, row) for row in rows]):.1%}"
            for one in systems
            if one.length == rows.shape[1]
        )
        picked = np.mean([getattr(embinv.system_of(row[None]), "name", "random") == name for row in rows[:100]])
        print(f"{name}, {kind}: passes as {', '.join(shares)}; with no name, rightly placed {picked:.0%}")


def samples(options: argparse.Namespace) -> None:
    """Fit a system from another's embeddings of the samples, and set it beside that one, fitted on real faces."""
    real, base, (lfw, *names) = embinv.load(options.systems[0]), embinv.load(), _mated(options)
    with tempfile.TemporaryDirectory() as scratch:
        folder, file = Path(scratch, "samples"), Path(scratch, "samples.npz")
        run("samples", folder)
        photos = {face.name: embinv.read_photo(face.read()) for face in catalogue([folder])}
        print({name: f"{share:.1%}" for name, share in _detected([*photos.values()][:400]).items()})
        # A user's pipeline aligns the portraits for itself.
        np.savez(file, embeddings=real.embed(np.stack([*map(embinv.align, photos.values())])), names=[*photos])
        print(f"add took {run('add', '--embeddings', file, '--faces', folder, '--name', 'from-samples'):.0f} s")
    first, second = (real.embed(lfw.crops(side)[1]) for side in names)
    female = np.array([lfw.labels.of(name).female for name in names[0]], float)
    biohash = embinv.protection("biohash")
    hashed, pairs = biohash.protect(first[:100], seed=1), (second[-64:], biohash.protect(second[-64:], seed=1))
    for system in (embinv.load("from-samples"), real):
        faces, known = system.invert(first), ~np.isnan(female)
        leaked = embinv.attack("leaked-pairs", hashed, protection=biohash, prior=system.prior, pairs=pairs)
        figures = {
            "pass against another photo": real.compare(real.embed(faces), second) > real.threshold(),
            "keep their gender": ((base.gender(base.embed(faces)) > 0.5) == female)[known],
            "its gender probe is right": ((system.gender(first) > 0.5) == female)[known],
            "real embeddings are recognised": [_passes(system, row) for row in first],
            "BioHash falls to 64 leaked pairs": real.compare(leaked.embeddings, first[:100]) > real.threshold(),
        }
        for size in (32, 16):
            guess = system.unshuffle(embinv.PEMIU(size).protect(first[:50], seed=1), block_size=size, budget=0.5)
            figures[f"unshuffled at K = {size}"] = restored(guess.embeddings, first[:50])
        shares = ", ".join(f"{what} {np.mean(outcomes):.1%}" for what, outcomes in figures.items())
        print(f"{system.name}: threshold {system.threshold():.3f}, {shares}")
    run("remove", "from-samples")


def _detected(photos: list[np.ndarray]) -> dict[str, float]:
    import dlib

    def yunet(photo: np.ndarray) -> list[object]:
        try:
            return [*find_faces(photo)]
        except embinv.NoFaceError:
            return []

    detectors = {"YuNet": yunet, "dlib's HOG": dlib.get_frontal_face_detector()}
    return {name: float(np.mean([len(find(photo)) > 0 for photo in photos])) for name, find in detectors.items()}


@resumable(public=True)
def main() -> None:
    parts = {"dlib": dlib_encodings, "origin": origin, "samples": samples, "reading": lambda _: formats.reading()}
    parts |= {"backup": lambda _: formats.backup(), "inverting": lambda options: formats.inverting(options.beside)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("systems", nargs="*")
    parser.add_argument("--lfw", type=Path)
    parser.add_argument("--labels", type=Path, nargs="*", default=[])
    parser.add_argument("--pairs", type=int, default=600, help="mated pairs of View 2")
    parser.add_argument("--sheet", type=Path)
    parser.add_argument("--beside", type=Path, nargs="*", default=[], help="other checkouts, for `inverting`")
    options = parser.parse_args()
    parts[options.part](options)


if __name__ == "__main__":
    main()
