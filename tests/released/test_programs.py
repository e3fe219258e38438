"""A program written against the first release keeps working. The files beside this one were made by that release."""

import importlib
import inspect
import json
import subprocess
import sys
from functools import reduce
from pathlib import Path

import pytest

from embinv.cli import app

HERE = Path(__file__).parent
# The parts of inverter recipes that a better one replaced, and the server's counters. No manual ever named them.
RETIRED = (
    *("embinv.training.adversarial:", "embinv.training.critic:", "embinv.training.losses:Discriminator"),
    *("embinv.training.losses:picture_losses", "embinv.training.targets:", "embinv.web.lanes:Lanes.upload"),
)
# A line is module:name(arguments), where = marks a default.
NAMES = [line for line in (HERE / "names.txt").read_text().splitlines() if not line.startswith(RETIRED)]
MODULES = sorted({line.partition(":")[0] for line in NAMES})


def accepts(function, arguments):
    """Whether both the shortest and the longest call of the release still fit."""
    positional, _, named = (part.split() for part in arguments.partition("*"))
    signature = inspect.signature(function)
    now = [name for name in signature.parameters if name != "self"]
    own = [None] * ("self" in signature.parameters)
    signature.bind(*own, **{name.rstrip("="): 0 for name in positional + named})
    signature.bind(*own, *(0 for name in positional if "=" not in name), **{n: 0 for n in named if "=" not in n})
    return now[: len(positional)] == [name.rstrip("=") for name in positional]


@pytest.mark.parametrize("module", MODULES)
def test_every_name_is_importable_and_takes_its_arguments(module):
    for line in NAMES:
        path, _, arguments = line.removesuffix(")").partition("(")
        if path.startswith(f"{module}:"):
            found = reduce(getattr, path.partition(":")[2].split("."), importlib.import_module(module))
            assert not arguments or accepts(found, arguments), line


def test_a_module_is_also_an_attribute_and_align_stays_a_function():
    script = (
        "import embinv; embinv.pemiu.unit, embinv.registry.load, embinv.errors.DataError, embinv.photo.MAX_BYTES;"
        "import embinv.align; from embinv.align import SIZE; assert callable(embinv.align) and SIZE == 112;"
        "import embinv.web.exhibit; embinv.web.exhibit.open_system"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(("command", "flags"), json.loads((HERE / "flags.json").read_text()).items())
def test_every_flag_is_still_there(command, flags):
    arguments = reduce(lambda parent, word: parent[word], command.split(), app).assemble_argument_collection()
    assert set(flags) <= {name for argument in arguments for name in argument.names}


def test_invert_prints_the_keys_and_the_order_of_the_release(cli, portrait):
    printed = json.loads(
        cli("invert", portrait(), "-k", 64, "-p", 3, "--seed", 7, "--attack", "seed-search", "--json").out
    )
    assert printed.keys() >= {
        *("system", "block_size", "moved", "seed", "attack", "fmr", "similarity", "threshold", "accepted", "faces"),
        *("permutation", "arrangement", "restored", "confident", "gender", "search_seconds", "seed_search"),
    }
    assert printed["permutation"] == [2, 1, 7, 3, 4, 5, 6, 0]
    assert printed["gender"].keys() == {"original", "template", "reconstruction"}
    assert printed["seed_search"].keys() == {"seed", "seeds_a_second", "cost_32_bit", "cost_128_bit"}


def test_importing_and_protecting_load_nothing_heavy():
    script = (
        "import sys, numpy, embinv; embinv.PEMIU(32).protect(numpy.ones((1, 512)));"
        "embinv.protection('biohash').protect(numpy.ones((1, 512)));"
        "assert not {'cv2', 'onnxruntime', 'numba', 'pydantic', 'gradio', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
