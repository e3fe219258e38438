"""Run the commands of the manual's walkthroughs, as somebody at a terminal would."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.harness import ROOT

PAGES = [ROOT / "docs/teaching.md", ROOT / "docs/stored.md", ROOT / "docs/audit.md"]
_BLOCK = re.compile(r"(?<=```console\n).*?(?=```)", re.DOTALL)
_SAVED = re.compile(r"Save this as `(\w+\.py)`.*?```python\n(.*?)```", re.DOTALL)
_ON_A_TERMINAL = "import sys; sys.stdout.isatty = lambda: True; from embinv.cli import main; main()"


def _output(command: str, folder: Path) -> str:
    program, *arguments = shlex.split(command)
    start = {"embinv": [sys.executable, "-u", "-c", _ON_A_TERMINAL], "python": [sys.executable]}[program]
    variables = os.environ | {"EMBINV_HOME": str(folder / "home"), "PYTHONPATH": str(ROOT), "TQDM_DISABLE": "1"}
    ran = subprocess.run(
        [*start, *arguments], cwd=folder, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    if ran.returncode:
        raise RuntimeError(f"{command} failed:\n{ran.stdout.decode()}")
    return ran.stdout.decode().replace(f"{folder}{os.sep}", "")


def with_output(text: str, folder: Path) -> str:
    """The page, with what each `$` line prints when it is run in `folder`."""
    shutil.copytree(ROOT / "assets/examples", folder / "assets/examples")
    (folder / "docs").mkdir()
    shutil.copy(ROOT / "docs/practice.py", folder / "docs")
    for name, code in _SAVED.findall(text):
        (folder / name).write_text(code)

    def run(block: re.Match[str]) -> str:
        return "".join(f"$ {line}\n{_output(line, folder)}" for line in re.findall(r"^\$ (.*)", block[0], re.M))

    return _BLOCK.sub(run, text)
