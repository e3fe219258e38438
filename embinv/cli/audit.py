"""`embinv audit` and `embinv embed`."""

import json
from pathlib import Path
from typing import Annotated

import numpy as np
from cyclopts import Parameter

from embinv._util.files import atomic, check_writable
from embinv._util.outputs import check_output
from embinv._util.progress import note, printable
from embinv.attacks.base import Level
from embinv.cli.options import (
    PairList,
    Plugins,
    Specs,
    check_no_faults,
    chosen_protections,
    load_plugins,
    stdout_spared,
    system_for,
)
from embinv.datasets.comparisons import read_comparisons
from embinv.datasets.embedding_files import Choices, holds_embeddings, read_embeddings, with_labels
from embinv.datasets.exports.found import Found
from embinv.datasets.photos import embed_photos, files_read, people_of
from embinv.errors import SettingError
from embinv.measures.cohort import Protocol
from embinv.system import registry
from embinv.system.origin import how_to_add

_NO_SYSTEM = "none"


def audit(
    data: Path,
    /,
    *,
    protection: Specs = (),
    plugin: Plugins = (),
    system: str | None = None,
    choices: Annotated[Choices, Parameter(name="*")] = Choices(),
    protocol: Annotated[Protocol, Parameter(name="*")] = Protocol(),
    pair_list: PairList = None,
    step: Annotated[tuple[Level, ...], Parameter(consume_multiple=False)] = (),
    attack: Specs = (),
    seed: int = 0,
    out: Path | None = None,
    as_json: Annotated[bool, Parameter(name="--json")] = False,
) -> None:
    """Give each protection a verdict for each step of an attacker's knowledge, on your own data.

    Args:
        data: A file of embeddings in nearly any format, a folder of .npy files, or photos with a folder a person.
        protection: NAME or NAME:SETTING=VALUE,... By default all, and those of --plugin.
        plugin: A Python file with protections, attacks or an embedder of your own.
        system: The system that made the embeddings, which adds the rebuilt faces, or none. By default the one that
            the file names or that fits it, and for photos arcface-mini-2.
        pair_list: The comparisons to make: two image names or row numbers a line, or LFW's pairs.txt.
        step: Run only this step of knowledge, and those that it includes. It may be repeated.
        attack: Run only this attacker. It may be repeated.
        seed: For the split of the people, and for the keys.
        out: A folder for the tables as CSV and LaTeX, the plots, the scores and an HTML report.
        as_json: Print one JSON object in place of the verdicts.
    """
    from embinv.auditing import audit as run

    schemes = chosen_protections(protection, plugin)
    opened = registry.load(system) if system and system != _NO_SYSTEM else None
    if out:
        check_writable(out)
    if holds_embeddings(data):
        embeddings = read_embeddings(data, choices)
        opened = None if system == _NO_SYSTEM else system_for(embeddings, opened)
        if not opened and not system:
            note(f"No known system made these embeddings, so no faces are rebuilt. {how_to_add(embeddings.length)}")
    else:
        opened = opened or registry.load()
        note(f"Embedding the photos with {opened.name}. {opened.manifest.description}")
        names, matrix = embed_photos(opened, [data])
        columns = {"image": names} | ({"person": people} if any(people := people_of(names)) else {})
        embeddings = with_labels(Found(matrix, columns), data, choices)
    listed = read_comparisons(pair_list, embeddings) if pair_list else None
    with stdout_spared() as results:
        report = run(
            embeddings,
            None,
            schemes or None,
            system=opened,
            seed=seed,
            comparisons=listed,
            steps=step,
            attacks=attack,
            tell=lambda text: note(f"{text}\n", None if as_json else results),
            **vars(protocol),
        )
    print(json.dumps(report.to_dict()) if as_json else printable(report.ending()), flush=True)
    if out:
        note(f"Wrote {report.save(out)} and the files beside it.")
    else:
        note(f"Add --out FOLDER for every attacker's figures{', and the faces that come back' if opened else ''}.")
    check_no_faults(report.content["skipped"])


def embed(photos: list[Path], /, *, out: Path, system: str = registry.DEFAULT, plugin: Plugins = ()) -> None:
    """Write the embeddings, names and people of photos to one file that `embinv audit` reads.

    Args:
        photos: Photos, folders or archives. A folder of photos is one person. Of several faces, the subject is used.
        out: The .npz file. It holds biometric data, from which these faces can be rebuilt.
        system: A bundled name, an added name, or a folder.
        plugin: The Python file with that system's embedder, if it is your own.
    """
    load_plugins(plugin)
    if out.suffix.lower() != ".npz" or out.is_dir():
        raise SettingError(f"--out takes the name of an .npz file, such as embeddings.npz, not {out}.")
    opened = registry.load(system)
    check_output(out, [*files_read(photos), *plugin, *opened.sources()])
    names, embeddings = embed_photos(opened, photos)
    people = people_of(names)
    arrays = {"embeddings": embeddings, "names": np.array(names), "system": np.array(opened.name)}
    with atomic(out) as scratch, scratch.open("wb") as file:
        np.savez(file, **arrays | ({"people": np.array(people)} if any(people) else {}))  # type: ignore[arg-type]
    print(f"Wrote {len(names):,} embeddings of {len(set(people) - {''}) or 'unlabelled'} people to {out}.")
