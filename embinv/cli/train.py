"""`embinv train embedder`, `inverter` and `probe`."""

import importlib.util
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from cyclopts import App, Parameter, validators

from embinv.cli.options import PairList
from embinv.datasets.faces import catalogue, load_crops, sample
from embinv.errors import EmbinvError, SettingError
from embinv.system import registry
from embinv.system.manifest import writing

if TYPE_CHECKING:
    from embinv.training.loop import Budget
from embinv.vectors import unit

app = App(name="train", help="Train a system's networks on your own faces, on a GPU if there is one.")


def require_torch() -> None:
    if not all(map(importlib.util.find_spec, ("torch", "onnx", "onnxscript"))):
        raise EmbinvError('This needs the train extra. In a clone of embinv, run: pip install ".[train]"')


@Parameter(name="*")
@dataclass(frozen=True)
class Schedule:
    """How long and how fast to train.

    Args:
        minutes: The length of the run. The learning rate decays towards its end.
        steps: End after this many steps, if that comes first.
        batch: Faces a step.
        rate: A factor on the learning rates. By default 1 from random weights, and less from trained ones.
        seed: For the weights and the batches.
        compile: Use torch.compile, which needs a C++ compiler and repays its minute on long runs.
    """

    minutes: float = 30
    steps: int | None = None
    batch: int | None = None
    rate: float | None = None
    seed: int = 0
    compile: bool = False

    def over(self, defaults: "Budget") -> "Budget":
        budget = replace(defaults, **{name: value for name, value in vars(self).items() if value is not None})
        if (
            not (budget.minutes > 0 and budget.rate > 0 and budget.batch >= 2 and budget.seed >= 0)
            or (self.steps or 0) < 0
        ):
            raise SettingError(
                "--minutes, --steps and --rate must be above 0, --batch at least 2, and --seed at least 0."
            )
        return budget


@app.command
def embedder(
    folder: Path,
    /,
    *,
    faces: tuple[Path, ...],
    labels: tuple[Path, ...] = (),
    max_faces: int | None = None,
    teacher: Path | None = None,
    margin: Literal["arcface", "elasticface"] = "arcface",
    views: Annotated[int, Parameter(validator=validators.Number(gte=1))] = 3,
    start: str | None = None,
    heavy: bool = False,
    freeze: bool = False,
    anchor: Annotated[float, Parameter(validator=validators.Number(gte=0, lte=10))] = 0.0,
    fairness: Annotated[float, Parameter(validator=validators.Number(gte=0, lte=10))] = 1.0,
    run: Schedule = Schedule(),
) -> None:
    """Train an embedder, and fit its prior and thresholds.

    Args:
        folder: The system's folder. If it holds an embedder, training goes on from that one.
        faces: Folders or archives of faces, aligned or not, with or without a folder for each person.
        labels: CSV files with each image's gender, group and box, which balance the held-out tenth.
        max_faces: Use at most this many of the faces. By default all.
        teacher: An ONNX embedder to distil: RGB, scaled to [-1, 1], 512 long. By default arcface-mini-2's.
        margin: The angular margin on the known identities.
        views: Versions of each face that the teacher labels: plain, mirrored, and then blends of two faces.
        start: Begin from this system's weights.
        heavy: The recipe for a GPU. The teacher labels new views for every batch, and --views is not used.
        freeze: When training on, leave the first stage as it is, which makes a step faster on a CPU.
        anchor: When changing teacher, how much the starting weights' embedding counts beside the teacher's: 1 for half.
        fairness: How much a high score costs between strangers of one group or with one fault, where 1 is as usual.
    """
    require_torch()
    from embinv.training import jobs
    from embinv.training.loop import Budget

    trained = start or (folder / "system.json").exists()
    jobs.make_embedder(
        folder,
        sample(catalogue(faces, labels), max_faces),
        teacher=teacher or registry.load().file("embedder.onnx"),
        margin=margin,
        views=views,
        budget=run.over(Budget(batch=512 if heavy else 64, rate=0.5 if trained else 1.0)),
        start=registry.load(start) if start else None,
        heavy=heavy,
        freeze=freeze,
        anchor=anchor,
        fairness=fairness,
    )
    print(f"Wrote {folder}. Its inverter, gender probe and results must be made again for these weights.")


@app.command
def inverter(
    system: str,
    /,
    *,
    faces: tuple[Path, ...],
    labels: tuple[Path, ...] = (),
    max_faces: int | None = None,
    start: str | None = None,
    paper: bool = False,
    heavy: bool = False,
    teacher: Path | None = None,
    run: Schedule = Schedule(),
) -> None:
    """Train a system's inverter on its unprotected embeddings.

    Args:
        system: A name or a folder. If it has an inverter, training goes on from that one.
        faces: Folders or archives of faces.
        labels: CSV files with each image's gender, group and box of real pixels.
        max_faces: Use at most this many of the faces. By default all.
        start: Begin from this system's inverter.
        paper: Use the paper's network and loss. It needs a GPU to be of use.
        heavy: A batch of 128, which suits a GPU.
        teacher: A second ONNX embedder that must recognise the faces too: RGB, scaled to [-1, 1].
    """
    require_torch()
    from embinv.training import jobs

    opened, listed = registry.load(system), sample(catalogue(faces, labels), max_faces)
    defaults = (
        jobs.FINETUNING if start or opened.inverter_owner.has("inverter.onnx") else replace(jobs.FINETUNING, rate=1.0)
    )
    budget = run.over(replace(defaults, batch=128) if heavy else defaults)
    begin = registry.load(start) if start else None
    jobs.make_inverter(opened, listed, budget=budget, start=begin, paper=paper, heavy=heavy, teacher=teacher)
    print(f"Wrote {opened.folder}. `embinv evaluate {system} --save` gives it results.")


@app.command(name="probe")
def gender_probe(
    system: str,
    /,
    *,
    labels: tuple[Path, ...],
    faces: tuple[Path, ...] = (),
    lfw: Path | None = None,
    pair_list: PairList = None,
) -> None:
    """Fit a system's gender probe. It needs no torch, and it never changes the embedder.

    Args:
        system: A name or a folder.
        labels: Gender labels for the faces and for LFW.
        faces: Folders or archives of faces. Their held-out tenth is left out.
        lfw: Also fit on the gender-balanced set of this copy of LFW.
        pair_list: LFW's pair list.
    """
    from embinv.datasets.lfw import Lfw, person
    from embinv.fitting.gender_probe import fit_gender_probe
    from embinv.paper.quality import select

    opened = registry.load(system)
    listed = [face for face in catalogue(faces, labels) if face.label.female is not None and not face.held_out]
    listed, crops = load_crops(listed, at_least=0)
    embeddings, people = opened.embed_data_set(crops), [face.owner for face in listed]
    female = [face.label.female for face in listed]
    if lfw and (chosen := select(Lfw(lfw, pair_list, labels), opened)).female is not None:
        embeddings = np.concatenate([embeddings, opened.embed_data_set(chosen.crops)])
        people += map(person, chosen.names)
        female += chosen.female.tolist()
    fitted = fit_gender_probe(unit(embeddings), np.array(female, bool), people)
    opened.manifest.gender_probe = (
        f"Fitted on {len(listed):,} labelled faces and {len(people) - len(listed):,} from LFW's balanced set; "
        "each LFW person is judged by a network that never saw them."
    )
    with writing(opened.folder, opened.manifest) as folder:
        fitted.save(folder / "probe.npz")
    print(f"Wrote {opened.folder}. `embinv evaluate {system} --save` measures it.")
