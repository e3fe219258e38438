"""What the manual of a release showed keeps working."""

import json
import re
import subprocess
import sys
from pathlib import Path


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
    assert printed["seed_search"].keys() >= {"seed", "seeds_a_second", "cost_32_bit", "cost_128_bit"}


def test_importing_and_protecting_load_nothing_heavy():
    script = (
        "import sys, numpy, embinv; embinv.PEMIU(32).protect(numpy.ones((1, 512)));"
        "embinv.protection('biohash').protect(numpy.ones((1, 512)), seed=1);"
        "assert not {'cv2', 'onnxruntime', 'numba', 'pydantic', 'gradio', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_manuals_python_runs(portrait):
    [code, *_] = re.findall(
        r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/reference.md").read_text(), re.DOTALL
    )
    names = {}
    exec(code.replace('"me.heic"', repr(str(portrait()))), names)
    assert names["guess"].embeddings[0] @ names["embeddings"][0] > 0.5 and names["faces"].shape == (1, 112, 112, 3)
