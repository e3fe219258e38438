"""`embinv invert`: one photo, many, or a file of embeddings."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from cyclopts import Parameter

from embinv._util.files import check_writable, write_bytes
from embinv._util.outputs import check_output, free_path
from embinv._util.progress import note, track
from embinv.attacks.base import Level
from embinv.attacks.guess import BUDGET
from embinv.attacks.leaked_pairs import USUAL_PAIRS
from embinv.cli.options import Plugins, chosen_protections, stdout_spared, system_for
from embinv.datasets.archive import Reader
from embinv.datasets.embedding_files import Choices, Reading, holds_embeddings, read_embeddings
from embinv.datasets.embeddings import EmbeddingSet
from embinv.datasets.photos import files_read, holds_many, list_photos
from embinv.engine.files import encode
from embinv.errors import DataError, PhotoError, SettingError
from embinv.measures.ladder import attack_at
from embinv.measures.stored import without_faulty_probe
from embinv.photo.align import choose, crop, faces_in_order
from embinv.photo.read import read_photo
from embinv.pipeline.attackers import QUICK_BUDGET
from embinv.pipeline.reconstruction import Reconstruction, draw_seed, reconstruct
from embinv.protections.base import Protection
from embinv.protections.pemiu import PEMIU, parse_moved
from embinv.protections.unprotected import unshuffled
from embinv.reports.scores import threshold_text, verdict_text
from embinv.reports.sheets import Tile, is_our_picture, sheet
from embinv.system import System, registry
from embinv.system.origin import how_to_add, is_stranger, known_lengths
from embinv.vectors import as_embeddings

Subject = tuple[np.ndarray | None, np.ndarray, int | None]  # the crop, the embedding, the number of faces
MOST_ON_SHEET, _ACROSS = 400, 4


def _from_photo(system: System, read: Reader, face: int) -> Subject:
    pixels = read_photo(read())
    faces = faces_in_order(pixels)
    aligned = crop(pixels, choose(faces, face - 1))
    return aligned, system.embed(aligned[None])[0], len(faces)


def _from_row(system: System, row: np.ndarray) -> Subject:
    direction = as_embeddings(row[None])[0].astype(np.float32)
    if is_stranger(system, row):
        raise DataError(f"It does not look like an embedding of {system.name}, so its face would be a stranger's.")
    return None, direction if system.metric == "cosine" else row.astype(np.float32), None


def _refused(error: DataError) -> Subject:
    raise error


def _read(sources: Sequence[Path], reading: Reading, named: System | None) -> dict[Path, EmbeddingSet | DataError]:
    """The files of embeddings. Among several sources, a bad one costs only itself."""
    lengths = {named.length} if named else known_lengths()
    found: dict[Path, EmbeddingSet | DataError] = {}
    for source in filter(holds_embeddings, sources):
        try:
            found[source] = read_embeddings(source, Choices(**vars(reading)), needs_people=False, lengths=lengths)
        except DataError as error:
            if not sources[1:]:
                raise
            found[source] = error
    return found


def _their_system(files: Iterable[EmbeddingSet | DataError], named: System | None) -> System:
    for data in files:
        if isinstance(data, EmbeddingSet) and not (named := system_for(data, named)):
            raise DataError(
                f"No known system made the embeddings in {data.name}, and another's faces would be strangers'. That "
                f"does not make them safe. {how_to_add(data.length)}"
            )
    return named or registry.load()


def _subjects(
    system: System, files: dict[Path, EmbeddingSet | DataError], photos: Sequence[Path], face: int
) -> Iterator[tuple[str, Callable[[], Subject]]]:
    for source, data in files.items():
        if isinstance(data, DataError):
            yield source.as_posix(), partial(_refused, data)
            continue
        names = data.labels if data.labels and not re.search(r"\.\w{3,4}$", (data.names or [""])[0]) else data.names
        for row, values in enumerate(data.matrix):
            yield (names and names[row]) or f"{source.name}, row {row + 1}", partial(_from_row, system, values)
    for name, read in list_photos(photos).items():
        yield name, partial(_from_photo, system, read, face)


def _print(system: System, summary: dict[str, Any]) -> None:
    settings = "".join(f", {setting} = {value}" for setting, value in summary["settings"].items())
    print(f"{summary['system']}: {summary['protection']}{settings}, seed {summary['seed']}")
    print("The {attack} attacker knows the {knows}, and comes to a cosine of {cosine:.3f}.".format(**summary))
    if "search_seconds" in summary:
        belief, truth = (
            "believes" if summary["confident"] else "does not believe",
            "" if summary["restored"] else " not",
        )
        print(f"It {belief} that it has the embedding, and it has{truth}.")
    if search := summary.get("seed_search"):
        print(
            f"{search['seeds_a_second']:,} seeds a second: {search['cost_32_bit']} for every 32-bit seed, "
            f"and {search['cost_128_bit']} for every 128-bit one."
        )
    verdict, threshold = verdict_text(system, summary["accepted"]), threshold_text(system, summary["threshold"])
    measure = "Distance {distance:.3f}" if "distance" in summary else "Similarity {similarity:.3f}"
    print(f"{measure.format(**summary)}: {verdict} at the {threshold} (FMR {summary['fmr']:.1%})")
    if chances := [f"{what} {chance:.0%}" for what, chance in summary["gender"].items() if chance is not None]:
        print('Gender probe, chance of "female": ' + ", ".join(chances))


def _batch(
    system: System,
    subjects: list[tuple[str, Callable[[], Subject]]],
    run: Callable[[np.ndarray], Reconstruction],
    fmr: float | None,
    out: Path,
) -> None:
    tiles: list[Tile] = []
    failed, drawn, passed, summary = 0, 0, 0, {}
    for name, load in track(subjects, "Inverting"):
        try:
            aligned, embedding, count = load()
        except (PhotoError, SettingError, DataError) as error:
            failed += 1
            note(f"Left out {name}: {error}")
            print(json.dumps({"name": name, "error": str(error)}), flush=True)
            continue
        result = run(embedding)
        summary = without_faulty_probe(system, result.summary(fmr))
        print(json.dumps({"name": name} | summary | {"faces": count}), flush=True)
        passed += bool(summary["accepted"])
        if drawn < MOST_ON_SHEET:
            drawn += 1
            rebuilt = Tile(result.face, name if aligned is None else "rebuilt", result.similarity)
            tiles += [rebuilt] if aligned is None else [Tile(aligned, name), rebuilt]
    if tiles:
        judging = "not scored" if system.cannot_embed else threshold_text(system, summary["threshold"])
        caption = "{system}, attacker {attack}, seed {seed}, ".format(**summary) + judging
        rows = [tiles[first : first + 2 * _ACROSS] for first in range(0, len(tiles), 2 * _ACROSS)]
        write_bytes(out, encode(sheet(rows, caption, system, summary["threshold"])))
        note(f"Wrote {out}, with {drawn} of {len(subjects):,} faces.")
        scored = f"{passed:,} of {len(subjects) - failed:,} are accepted as the person."
        note(
            f"The faces could not be scored, so judge them by eye. {system.cannot_embed}"
            if system.cannot_embed
            else scored
        )
    if failed:
        raise DataError(f"{failed} of {len(subjects)} could not be read, as said above. The rest are done.")


def _with_blocks(scheme: Protection, block_size: int | None, moved: str | None) -> Protection:
    """-k and -p are short for two settings of PE-MIU."""
    given: dict[str, int | None] = {} if block_size is None else {"block_size": block_size}
    given |= {} if moved is None else {"moved": parse_moved(moved)}
    if given and not isinstance(scheme, PEMIU):
        raise SettingError(f"-k and -p belong to pemiu. Give settings as --protection {scheme.spec}.")
    return scheme.changed(**given)


def invert(
    photos: list[Path],
    /,
    *,
    block_size: Annotated[int | None, Parameter(alias="-k")] = None,
    moved: Annotated[str | None, Parameter(alias="-p")] = None,
    protection: str | None = None,
    plugin: Plugins = (),
    seed: int | None = None,
    attack: str | None = None,
    pair_count: Annotated[int, Parameter(name="--pairs")] = USUAL_PAIRS,
    system: str | None = None,
    fmr: float | None = None,
    face: int = 1,
    budget: float | None = None,
    reading: Annotated[Reading, Parameter(name="*")] = Reading(),
    out: Path | None = None,
    as_json: Annotated[bool, Parameter(name="--json")] = False,
) -> None:
    """Rebuild faces from a file of embeddings, or from photos whose embeddings are protected and attacked.

    Args:
        photos: JPEG, PNG, WebP, HEIC, AVIF, TIFF, GIF or BMP. Several photos, a folder, an archive or a file of
            embeddings give one JSON line each.
        block_size: PE-MIU's K. By default 32.
        moved: PE-MIU's P, or "random" for the uniform shuffle as deployed. By default 0, or random with --protection.
        protection: NAME or NAME:SETTING=VALUE,... By default the paper's experiment on PE-MIU, with -k and -p.
        plugin: A Python file with protections, attacks or an embedder of your own.
        seed: The seed or key. By default one is drawn and printed.
        attack: What the attacker does before inverting. By default direct, or with --protection the strongest that
            has the template and any key.
        pair_count: How many pairs have leaked to leaked-pairs. They are drawn from the prior.
        system: A bundled name, an added name, or a folder. By default the one that a file of embeddings names or
            fits, and for photos arcface-mini-2.
        fmr: The false match rate that sets the threshold, as a fraction. By default the system's lowest.
        face: Which face, counting from the largest.
        budget: The length of a search: as many steps as a usual core makes in this many seconds.
        out: Save the reconstruction here as a PNG, or for many a contact sheet, by default inverted-SEED.png.
        as_json: Print one JSON object.
    """
    named = registry.load(system) if system else None
    files = _read(photos, reading, named)
    opened = _their_system(files.values(), named)
    opened.threshold(fmr := fmr or next(map(float, opened.thresholds()), 0.001))
    [scheme] = chosen_protections([protection] if protection else [], plugin) or [unshuffled(opened.length)]
    scheme = _with_blocks(scheme, block_size, moved)
    if out:  # Its own sheet from an earlier run may lie among the photos.
        inputs = photos if is_our_picture(out) else files_read(photos)
        check_output(out, [*inputs, *plugin, *opened.sources()])
    name = attack or "direct"
    key = draw_seed(name) if seed is None else seed

    @stdout_spared()
    def run(embedding: np.ndarray) -> Reconstruction:
        known = {"seed": key, "pair_count": pair_count}
        if protection and not attack:
            level: Level = "key" if scheme.keyed else "template"
            return attack_at(opened, embedding, scheme, [level], budget=budget or QUICK_BUDGET, **known)[0]
        return reconstruct(
            opened, embedding, [scheme], attack=name, budget=BUDGET if budget is None else budget, **known
        )[0]

    subjects = list(_subjects(opened, files, [source for source in photos if source not in files], face))
    if opened.manifest.made_up:
        note(f"{opened.name} was fitted on made-up faces. Where a face is not accepted, a better attacker's may be.")
    if photos[1:] or holds_many(photos[0]) or files:
        out = out or free_path(Path(f"inverted-{key}.png"), lambda file: file not in photos and is_our_picture(file))
        check_writable(out.parent)
        return _batch(opened, subjects, run, fmr, out)
    _, embedding, count = subjects[0][1]()
    if count and count > 1:
        note(f"The photo shows {count} faces. This is number {face}, from the largest; --face picks another.")
    result = run(embedding)
    summary = without_faulty_probe(opened, result.summary(fmr)) | {"faces": count}
    if out:
        write_bytes(out, encode(result.face))
    if as_json:
        print(json.dumps(summary))
    else:
        _print(opened, summary)
