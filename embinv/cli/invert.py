"""`embinv invert`: one photo, many, or a file of embeddings."""

import json
import os
import sys
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from cyclopts import Parameter
from pydantic_core import to_json

from embinv._util.files import check_writable, write_bytes
from embinv._util.outputs import check_output, free_path
from embinv._util.progress import note
from embinv.attacks.guess import BUDGET
from embinv.attacks.leaked_pairs import USUAL_PAIRS
from embinv.auditing.rebuilt import score_rebuilt
from embinv.cli.batch import Folder, Inverted, Sheet, invert_all
from embinv.cli.options import Plugins, chosen_protections, load_plugins, stdout_spared, system_for
from embinv.cli.subjects import Files, Loaded, read_files, subjects, their_system
from embinv.datasets.embedding_files import Choices, read_embeddings
from embinv.datasets.embeddings import EmbeddingSet
from embinv.datasets.photos import files_read, holds_many
from embinv.engine import one_thread_for_products
from embinv.engine.files import encode
from embinv.errors import SettingError
from embinv.measures.cohort import Protocol
from embinv.measures.ladder import attack_at
from embinv.measures.stored import without_faulty_probe
from embinv.pipeline.attackers import QUICK_BUDGET
from embinv.pipeline.reconstruction import Reconstruction, draw_seed, protect_and_attack, with_faces
from embinv.protections.base import Protection
from embinv.protections.pemiu import PEMIU, parse_moved
from embinv.protections.unprotected import unshuffled
from embinv.reports.scores import threshold_text, verdict_text
from embinv.reports.sheets import is_our_picture
from embinv.system import System, registry


@dataclass(frozen=True)
class _Inversion:
    """What is done to each face. With no `attack`, the best ones with the template and any key are tried."""

    system: System
    protection: Protection
    attack: str | None
    seed: int
    pair_count: int
    budget: float | None
    protocol: Protocol

    def _reconstruct(self, embeddings: list[np.ndarray]) -> list[Reconstruction]:
        system, protection, attack = self.system, self.protection, self.attack
        usual = BUDGET if attack else QUICK_BUDGET
        budget = usual if self.budget is None else self.budget
        known: dict[str, Any] = {"seed": self.seed, "pair_count": self.pair_count, "budget": budget}
        if not attack:
            return [attack_at(system, one, protection, ["key"], **known)[0] for one in embeddings]
        attacked = [protect_and_attack(system, one, [protection], attack=attack, **known)[0] for one in embeddings]
        return with_faces(system, attacked)

    def __call__(self, batch: list[Loaded]) -> list[Inverted]:
        results = self._reconstruct([loaded.embedding for loaded in batch])
        return [self._judge(loaded, result) for loaded, result in zip(batch, results, strict=True)]

    def _judge(self, loaded: Loaded, result: Reconstruction) -> Inverted:
        given = self.protocol.threshold
        threshold = given if given is None or self.system.metric == "cosine" else -given
        summary = (result if loaded.can_be_scored else replace(result, embedding=None)).summary(
            self.protocol.fmr, threshold
        )
        return Inverted(result.face, without_faulty_probe(self.system, summary) | {"faces": loaded.faces}, loaded.crop)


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
    print(
        f"{measure.format(**summary)}: {verdict} at the {threshold}"
        + (f" (FMR {summary['fmr']:.1%})" if summary["fmr"] else "")
    )
    if chances := [f"{what} {chance:.0%}" for what, chance in summary["gender"].items() if chance is not None]:
        print('Gender probe, chance of "female": ' + ", ".join(chances))


def _with_blocks(scheme: Protection, block_size: int | None, moved: str | None) -> Protection:
    """-k and -p are short for two settings of PE-MIU."""
    given: dict[str, int | None] = {} if block_size is None else {"block_size": block_size}
    given |= {} if moved is None else {"moved": parse_moved(moved)}
    if given and not isinstance(scheme, PEMIU):
        raise SettingError(f"-k and -p belong to pemiu. Give settings as --protection {scheme.spec}.")
    return scheme.changed(**given)


def _check_protocol(system: System, protocol: Protocol) -> None:
    if protocol.metric_with(system) != system.metric:
        raise SettingError(f"{system.name} compares by the {system.metric} metric. Another one goes with --rebuilt.")
    if protocol.threshold is None:
        system.threshold(protocol.fmr or next(map(float, system.thresholds()), 0.001))


def _score(
    files: Files, rebuilt: Path, named: System | None, protocol: Protocol, limit: int | None, as_json: bool
) -> None:
    stored = next(iter(files.values()), None)
    if len(files) != 1 or not isinstance(stored, EmbeddingSet):
        raise SettingError("--rebuilt goes with the one file of embeddings that the pictures were made from.")
    again = read_embeddings(rebuilt, needs_people=False, lengths={stored.length})
    scored = score_rebuilt(stored, again, protocol, system_for(stored, named), limit)
    print(to_json(scored).decode() if as_json else "\n".join(scored.sentences()))


def _is_folder(out: str | None) -> bool:
    return out is not None and (out.endswith(("/", os.sep)) or Path(out).is_dir())


def _pictures(system: System, out: str | None, sources: list[Path], seed: int) -> Sheet | Folder:
    if out and _is_folder(out):
        if len(sources) > 1:
            raise SettingError("--out FOLDER/ numbers its pictures by row, so it takes one file or folder at a time.")
        check_writable(Path(out))
        return Folder(Path(out))
    usual = Path(f"inverted-{seed}.png")
    path = Path(out) if out else free_path(usual, lambda file: file not in sources and is_our_picture(file))
    check_writable(path.parent)
    return Sheet(system, path)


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
    face: int = 1,
    budget: float | None = None,
    choices: Annotated[Choices, Parameter(name="*")] = Choices(),
    protocol: Annotated[Protocol, Parameter(name="*")] = Protocol(),
    out: str | None = None,
    limit: int | None = None,
    rebuilt: Path | None = None,
    as_json: Annotated[bool, Parameter(name="--json")] = False,
) -> None:
    """Rebuild faces from a file of embeddings, or from photos whose embeddings are protected and attacked.

    Args:
        photos: JPEG, PNG, WebP, HEIC, AVIF, TIFF, GIF or BMP. Several photos, a folder, an archive or a file of
            embeddings give a short answer on a terminal, and otherwise one JSON line each.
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
        face: Which face. The first is the photo's subject, and the others follow by size.
        budget: The length of a search: as many steps as a usual core makes in this many seconds.
        out: Save the reconstruction here as a PNG, or for many a contact sheet, by default inverted-SEED.png.
            A name that ends in / is a folder, which gets a picture for each row.
        limit: Rebuild only the first so many.
        rebuilt: Score your own model's embeddings of the pictures that --out FOLDER/ wrote, and rebuild nothing.
        as_json: Print JSON, on a terminal too.
    """
    if limit is not None and limit < 1:
        raise SettingError(f"--limit is a number of faces, at least 1, not {limit}.")
    load_plugins(plugin)
    named = registry.load(system) if system else None
    files = read_files(photos, choices, named)
    if rebuilt:
        return _score(files, rebuilt, named, protocol, limit, as_json)
    opened = their_system(files.values(), named)
    _check_protocol(opened, protocol)
    scheme = chosen_protections([protection], ())[0] if protection else unshuffled(opened.length)
    attack = attack or (None if protection else "direct")
    seed = draw_seed(attack or "direct") if seed is None else seed
    inversion = _Inversion(opened, _with_blocks(scheme, block_size, moved), attack, seed, pair_count, budget, protocol)
    if out and not _is_folder(out):  # Its own sheet from an earlier run may lie among the photos.
        inputs = photos if is_our_picture(Path(out)) else files_read(photos)
        check_output(Path(out), [*inputs, *plugin, *opened.sources(), *filter(None, [choices.labels])])
    chosen = list(islice(subjects(opened, files, [one for one in photos if one not in files], face), limit))
    if opened.manifest.made_up:
        note(f"{opened.name} was fitted on made-up faces. Where a face is not accepted, a better attacker's may be.")
    if len(photos) > 1 or holds_many(photos[0]) or files or _is_folder(out):
        pictures, as_json = _pictures(opened, out, photos, seed), as_json or not sys.stdout.isatty()
        with stdout_spared() as stdout, one_thread_for_products():
            return invert_all(opened, chosen, inversion, pictures, stdout, as_json=as_json, in_turn=bool(plugin))
    loaded = chosen[0].load()
    if loaded.faces and loaded.faces > 1:
        note(f"The photo shows {loaded.faces} faces. This is number {face}; --face picks another.")
    with stdout_spared():
        [result] = inversion([loaded])
    if out:
        write_bytes(Path(out), encode(result.face))
    if as_json:
        print(json.dumps(result.summary))
    else:
        _print(opened, result.summary)
