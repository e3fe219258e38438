"""Set up a virtual environment, then open the explorer or run the tests. It needs only Python 3.10 or later.

python3 start.py [options of embinv serve]
python3 start.py COMMAND [options], for any other command of embinv, such as invert
python3 start.py test [options of pytest]
"""

import os
import platform
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def advice() -> str:
    oldest = 13 if platform.machine() == "x86_64" else 14
    if sys.platform == "darwin" and int(platform.mac_ver()[0].partition(".")[0]) < oldest:
        return f"embinv needs macOS {oldest} or later on this Mac, since its libraries have no wheels for older ones."
    if sys.platform == "darwin" and platform.machine() == "x86_64":
        return "Intel Macs have no torch, which training and the tests need. The explorer runs without it."
    return (
        "If it found no matching version, see the supported machines in docs/reference.md. Else check the connection."
    )


def install(extras: str) -> None:
    """Install once for each state of the requirements, so that later starts need no network."""
    stamp = ROOT / ".venv" / f"installed{extras}"
    wanted = b"".join((ROOT / name).read_bytes() for name in ("requirements.txt", "pyproject.toml"))
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print("Installing into .venv. The first time takes a few minutes.", flush=True)
    venv.create(ROOT / ".venv", with_pip=True, symlinks=os.name != "nt")
    if subprocess.call([PYTHON, "-m", "pip", "install", "--quiet", "--prefer-binary", "--editable", f"{ROOT}{extras}"]):
        sys.exit(f"The installation failed; pip says why above. {advice()}")
    stamp.write_bytes(wanted)


def install_chromium() -> None:
    if shutil.which("chromium"):
        return
    if shutil.which("apt-get") and os.geteuid() == 0:
        subprocess.call("apt-get update -qq && apt-get install -y -qq --no-install-recommends chromium", shell=True)
    if not shutil.which("chromium"):
        subprocess.call([PYTHON, "-m", "playwright", "install", "chromium"])


def install_biome() -> None:
    """The linter and formatter of the page's JavaScript and CSS."""
    if npm := shutil.which("npm"):
        subprocess.call([npm, "install", "--silent", "--no-package-lock", "--no-audit"], cwd=ROOT)


def main(arguments: list[str]) -> int:
    if arguments[:1] == ["test"]:
        install("[train,test,dlib]")
        install_chromium()
        install_biome()
        one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")  # Each worker has a core.
        tests = ["pytest", "--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile", *arguments[1:]]
        return subprocess.call([PYTHON, "-m", *tests], cwd=ROOT, env=os.environ | one_thread)
    install("")
    if not arguments or arguments[0].startswith("-"):
        arguments = ["serve", "--browser", *arguments]
    command = [str(PYTHON), "-m", "embinv", *arguments]
    return subprocess.call(command) if os.name == "nt" else os.execv(PYTHON, command)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
