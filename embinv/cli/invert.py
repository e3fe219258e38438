"""`embinv invert`: one photo, many, or a file of embeddings."""

import json
import secrets
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from cyclopts import Parameter
from PIL import Image

from embinv import ladder
from embinv._util.files import atomic, check_writable
from embinv._util.progress import note, track
from embinv.attacks import ATTACKS
from embinv.attacks.guess import BUDGET
from embinv.attacks.leaked_pairs import USUAL_PAIRS
from embinv.cli.options import Plugins, chosen_protections
from embinv.datasets.archive import Reader
from embinv.datasets.embedding_files import Choices, holds_embeddings, read_embeddings
from embinv.datasets.photos import holds_many, list_photos
from embinv.errors import DataError, EmbinvError, SettingError
from embinv.figure import Tile, sheet
from embinv.photo.align import choose, crop
from embinv.photo.find import find_faces
from embinv.photo.read import read_photo
from embinv.pipeline import Inversion, Reconstruction, invert_each, parse_moved, reconstruct
from embinv.protections.pemiu import PEMIU
from embinv.protections.seeds import PAGE_SEEDS
from embinv.system import System, registry
from embinv.vectors import as_embeddings

Subject = tuple[np.ndarray | None, np.ndarray, int | None]  # the crop, the embedding, the number of faces
MOST_ON_SHEET, _ACROSS = 400, 4


def _from_photo(system: System, read: Reader, face: int) -> Subject:
    pixels = read_photo(read())
    faces = find_faces(pixels)
    aligned = crop(pixels, choose(faces, face - 1))
    return aligned, system.embed(aligned[None])[0], len(faces)


def _from_row(row: np.ndarray) -> Subject:
    return None, as_embeddings(row[None])[0].astype(np.float32), None


def _subjects(
    system: System, sources: Sequence[Path], face: int, choices: Choices
) -> Iterator[tuple[str, Callable[[], Subject]]]:
    for source in filter(holds_embeddings, sources):
        data = read_embeddings(source, choices, length=system.length)
        for row, values in enumerate(data.matrix):
            yield data.names[row] if data.names else f"{source.name}, row {row + 1}", partial(_from_row, values)
    for name, read in list_photos([source for source in sources if not holds_embeddings(source)]).items():
        yield name, partial(_from_photo, system, read, face)


def _print(summary: dict[str, Any]) -> None:
    name, attack, seed = summary["system"], summary["attack"], summary["seed"]
    if "permutation" not in summary:
        settings = "".join(f", {setting} = {value}" for setting, value in summary["settings"].items())
        print(f"{name}: {summary['protection']}{settings}, seed {seed}")
        print(f"The {attack} attacker knows the {summary['knows']}, and comes to a cosine of {summary['cosine']:.3f}.")
    else:
        print(
            f"{name}: K = {summary['block_size']}, P = {summary['moved']} of {len(summary['permutation'])}, seed {seed}"
        )
        if attack in ATTACKS and attack != "direct":
            belief = "believes" if summary["confident"] else "does not believe"
            truth = "has" if summary["restored"] else "has not"
            print(f"The {attack} attacker {belief} that it has the order, and it {truth}.")
    if search := summary.get("seed_search"):
        print(
            f"{search['seeds_a_second']:,} seeds a second: {search['cost_32_bit']} for every 32-bit seed, "
            f"and {search['cost_128_bit']} for every 128-bit one."
        )
    verdict = f"{'accepted' if summary['accepted'] else 'rejected'} at the threshold {summary['threshold']:.3f}"
    print(f"Similarity {summary['similarity']:.3f}: {verdict} (FMR {summary['fmr']:.1%})")
    if chances := [f"{what} {chance:.0%}" for what, chance in summary["gender"].items() if chance is not None]:
        print('Gender probe, chance of "female": ' + ", ".join(chances))


def _batch(
    subjects: list[tuple[str, Callable[[], Subject]]], run: Callable[[np.ndarray], Any], fmr: float, out: Path
) -> None:
    tiles: list[Tile] = []
    failed, summary = 0, {}
    for name, load in track(subjects, "Inverting"):
        try:
            aligned, embedding, count = load()
        except EmbinvError as error:
            failed += 1
            note(f"Left out {name}: {error}")
            print(json.dumps({"name": name, "error": str(error)}), flush=True)
            continue
        result = run(embedding)
        summary = result.summary(fmr)
        print(json.dumps({"name": name} | summary | {"faces": count}), flush=True)
        if len(tiles) < 2 * MOST_ON_SHEET:
            rebuilt = Tile(result.face, name if aligned is None else "rebuilt", result.similarity)
            tiles += [rebuilt] if aligned is None else [Tile(aligned, name), rebuilt]
    if tiles:
        caption = "{system}, attacker {attack}, seed {seed}, threshold {threshold:.2f}".format(**summary)
        rows = [tiles[first : first + 2 * _ACROSS] for first in range(0, len(tiles), 2 * _ACROSS)]
        with atomic(out) as scratch:
            sheet(rows, caption, summary["threshold"]).save(scratch, "png")
        note(f"Wrote {out}, with {sum(tile.score is not None for tile in tiles)} of {len(subjects)} faces.")
    if failed:
        raise DataError(f"{failed} of {len(subjects)} could not be read, as said above. The rest are done.")


def invert(
    photo: list[Path],
    *,
    block_size: Annotated[int | None, Parameter(alias="-k")] = None,
    moved: Annotated[str | None, Parameter(alias="-p")] = None,
    protection: str | None = None,
    plugin: Plugins = (),
    seed: int | None = None,
    attack: str | None = None,
    pairs: int = USUAL_PAIRS,
    system: str = registry.DEFAULT,
    fmr: float = 0.001,
    face: int = 1,
    budget: float = BUDGET,
    array: str | None = None,
    out: Path | None = None,
    as_json: Annotated[bool, Parameter(name="--json")] = False,
) -> None:
    """Protect a photo's embedding, attack the template, and rebuild the face.

    Args:
        photo: JPEG, PNG, WebP, HEIC, AVIF, TIFF, GIF or BMP. Several photos, a folder, an archive or a file of
            embeddings give one JSON line each.
        block_size: PE-MIU's K. By default 32.
        moved: PE-MIU's P, or "random" for the uniform shuffle as deployed. By default 0, or random with --protection.
        protection: NAME or NAME:SETTING=VALUE,... By default the paper's experiment on PE-MIU, with -k and -p.
        plugin: A Python file with protections or attacks of your own.
        seed: The seed or key. By default one below 65,536 is drawn and printed.
        attack: What the attacker does before inverting. By default direct, or with --protection the strongest that
            has the template and any key.
        pairs: How many pairs have leaked to leaked-pairs. They are drawn from the prior.
        system: A bundled name, an added name, or a folder.
        fmr: The false match rate that sets the threshold, as a fraction.
        face: Which face, counting from the largest.
        budget: The most seconds that unshuffle may take.
        array: In a file with several arrays, the name of the embeddings.
        out: Save the reconstruction here as a PNG, or for many a contact sheet, by default inverted-SEED.png.
        as_json: Print one JSON object.
    """
    sources = [photo] if isinstance(photo, Path) else photo  # A program may pass one path.
    opened = registry.load(system)
    [scheme] = chosen_protections([protection or "pemiu"], plugin)
    if not isinstance(scheme, PEMIU) and (block_size is not None or moved is not None):
        raise SettingError(f"-k and -p belong to pemiu. Give settings as --protection {scheme.spec}.")
    scheme = scheme if block_size is None else scheme.changed(block_size=block_size)
    if out and any(out.resolve() == source.resolve() for source in sources):
        raise SettingError("--out names the photo itself, which would be lost. Choose another name.")
    if out:
        check_writable(out.parent)
    seed = secrets.randbelow(PAGE_SEEDS) if seed is None else seed
    if attack is None:
        attack = (
            ladder.best_attack(opened, scheme.spec, "key" if scheme.keyed else "template").name
            if protection
            else "direct"
        )
    common: dict[str, Any] = {"seed": seed, "attack": attack, "budget": budget}

    def run(embedding: np.ndarray) -> Inversion | Reconstruction:
        if isinstance(scheme, PEMIU) and (moved is not None or not protection):
            moves, size = [parse_moved(moved or "0")], scheme.block_size
            return next(invert_each(opened, embedding, block_size=size, moves=moves, whiten=scheme.whiten, **common))
        return reconstruct(opened, embedding, scheme.spec, pairs=pairs, **common)

    subjects = list(_subjects(opened, sources, face, Choices(array=array)))
    if sources[1:] or holds_many(sources[0]) or holds_embeddings(sources[0]):
        return _batch(subjects, run, fmr, out or Path(f"inverted-{seed}.png"))
    _, embedding, count = subjects[0][1]()
    if count and count > 1:
        note(f"The photo shows {count} faces. This is number {face}, from the largest; --face picks another.")
    result = run(embedding)
    summary = result.summary(fmr) | {"faces": count}
    if out:
        with atomic(out) as scratch:
            Image.fromarray(result.face).save(scratch, "png")
    if as_json:
        print(json.dumps(summary))
    else:
        _print(summary)
