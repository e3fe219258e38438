"""How often an audit blames a sound scheme while its key is secret, over many seeds."""

import argparse
from collections import Counter

import numpy as np

import embinv
from benchmarks.harness import ROOT

SOUND = ("gcm", "stream", "private")
STEPS = ("template", "several", "database", "pairs")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("schemes", nargs="*", default=SOUND, help="built in, or from tests/auditing")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--length", type=int, default=64)
    options = parser.parse_args()
    for file in ("published.py", "schemes.py"):
        embinv.load_plugin(ROOT / "tests/auditing" / file)
    random = np.random.RandomState(0)
    rows = random.standard_normal((150, 1, options.length)) + 0.4 * random.standard_normal((150, 4, options.length))
    embeddings, people = rows.reshape(600, -1) * np.geomspace(1, 0.1, options.length), np.arange(600) // 4
    counts: dict[str, Counter[str]] = {name: Counter() for name in options.schemes}
    for seed in range(options.seeds):
        report = embinv.audit(embeddings, people, options.schemes, seed=seed, steps=["several", "pairs"])
        for row in report.to_dict()["protections"]:
            counts[row["name"]].update(row["verdicts"][step] for step in STEPS)
    for name, verdicts in counts.items():
        print(f"{name}: {dict(verdicts)}")


if __name__ == "__main__":
    main()
