"""`embinv site`: the folder that any static host serves."""

import json
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, select_autoescape
from pydantic_core import to_json

from embinv._util.cache import checksum
from embinv._util.files import check_writable, fingerprint, sha256, together
from embinv._util.progress import note, track
from embinv.errors import SettingError
from embinv.page import files as page
from embinv.page.answers.offer import open_system
from embinv.page.config import PageConfig
from embinv.photo.read import MAX_PIXELS
from embinv.photo.yunet import for_any_size
from embinv.site import ahead, contents, runtimes
from embinv.site.parts import Parts, as_tar, integrity
from embinv.site.runtimes import Files
from embinv.system import System

LEDGER = ".embinv-site.json"  # the checksums of the files that the last build wrote
_STATIC = Path(__file__).parent / "static"
_ORT = "dist/ort-wasm-simd-threaded"
_LICENCE = re.compile(r"\.dist-info/.*(LICEN[CS]E|COPYING)", re.I)
_templates = Environment(loader=PackageLoader("embinv.site"), autoescape=select_autoescape(["html"]))


def _lenders(system: System) -> list[System]:
    """The system, and those whose inverter it reaches."""
    return [system, *(_lenders(system.lender) if system.lender else [])]


def _runtime(parts: Parts, plugins: Sequence[Path]) -> tuple[Files, Files]:
    """Add the large files to `parts`, and return the scripts and the licences that came with them."""
    detector = for_any_size(os.environ.get("EMBINV_YUNET"))
    names = ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "python_stdlib.zip")
    pyodide = runtimes.from_npm(runtimes.PYODIDE, *names)
    onnxruntime = runtimes.from_npm(runtimes.ONNXRUNTIME, f"{_ORT}.mjs", f"{_ORT}.wasm")
    plotly = runtimes.from_npm(runtimes.PLOTLY, "plotly-basic.min.js", "LICENSE")
    wheels = {name: data for package in runtimes.WHEELS for name, data in runtimes.from_pypi(package).items()}
    parts.add("pyodide", pyodide["pyodide.asm.wasm"])
    parts.add("stdlib", contents.standard_library(pyodide["python_stdlib.zip"]))
    parts.add("packages", as_tar(contents.needed(wheels) | contents.own_code(plugins, detector)))
    parts.add("onnxruntime", onnxruntime[f"{_ORT}.wasm"])
    scripts = {  # Every host knows the type of .js, and not all that of .mjs.
        "runtime/pyodide.js": pyodide["pyodide.mjs"],
        "runtime/pyodide.asm.js": pyodide["pyodide.asm.mjs"],
        "runtime/onnxruntime.js": onnxruntime[f"{_ORT}.mjs"],
        "plotly.js": plotly["plotly-basic.min.js"],
    }
    licences = {name: data for name, data in wheels.items() if _LICENCE.search(name)} | {"plotly.js": plotly["LICENSE"]}
    return scripts, licences


def _answers(systems: Sequence[System], config: dict[str, Any]) -> Files:
    """Files are named by places in the config's lists, since a name may hold any sign."""
    files = {}
    faces = list(enumerate(example["face"] for example in config["examples"].values()))
    jobs = [(place, system, *face) for place, system in enumerate(systems) for face in faces]
    for place, system, number, face in track(jobs, "Answering for the examples"):
        for name, answer in ahead.answers_for(system, face):
            files[f"ahead/{place}-{number}-{name}.json"] = to_json(answer)
    for place, name in enumerate([*config["systems"], *config["published"]]):
        files[f"results/{place}.json"] = to_json(page.results(name))
    return files


def _site(systems: Sequence[System], examples: Path | None, plugins: Sequence[Path]) -> Files:
    """All but the few files at the top lie in a folder that is named after them, so no cache can mix two builds."""
    config = PageConfig(examples).config([system.name for system in systems])
    parts = Parts()
    scripts, licences = _runtime(parts, plugins)
    carried = {one.name: one for system in systems for one in _lenders(system)}
    for name, system in carried.items():
        parts.add(f"system {name}", as_tar(contents.system_files(system)))
    config["site"] = {
        "parts": parts.listing,
        "needs": {system.name: [f"system {one.name}" for one in _lenders(system)] for system in systems},
        "seed": ahead.FIRST_SEED,
        "maxPixels": MAX_PIXELS,
    }
    static = {
        f"static/{path.name}": path.read_bytes() for folder in (page.STATIC, _STATIC) for path in folder.iterdir()
    }
    inner = static | scripts | parts.files | _answers(systems, config) | {"config.json": to_json(config)}
    folder = f"embinv-{fingerprint(sorted((name, checksum(data)) for name, data in inner.items()))[:12]}"
    files = {f"{folder}/{name}": data for name, data in inner.items()}
    facts = {
        "folder": folder,
        "head": page.head(folder),
        "body": page.body(on_device=True),
        "stored": {name: integrity(data) if name.endswith(".txt") else "" for name, data in files.items()},
        "systems": carried.values(),
        "examples": config["examples"].values(),
        "packages": [runtimes.PYODIDE, runtimes.ONNXRUNTIME, runtimes.PLOTLY, *runtimes.WHEELS],
        "licences": {name: data.decode() for name, data in licences.items()},
    }
    for name in ("index.html", "offline.js", "README.md", "LICENCES.txt"):
        files[name] = _templates.get_template(name).render(facts).encode()
    return files | {".nojekyll": b""}


def _check_folder(folder: Path) -> dict[str, str]:
    """What the last build wrote there. A page of the user's own is never replaced."""
    ledger = folder / LEDGER
    written = json.loads(ledger.read_bytes()) if ledger.is_file() else {}
    for path in (folder / name for name in ("index.html", "offline.js", "LICENCES.txt")):
        if path.exists() and sha256(path) != written.get(path.name):
            raise SettingError(
                f"{path} is not as embinv wrote it, and would be replaced. Move it, or name a new folder."
            )
    check_writable(folder)
    return written


def build(folder: Path, names: Sequence[str], *, examples: Path | None = None, plugins: Sequence[Path] = ()) -> None:
    """Write the site, in place of an earlier one. The plugins must have been loaded."""
    written = _check_folder(folder)
    for plugin in plugins:
        contents.check_plugin(plugin)
    systems = [open_system(name) for name in dict.fromkeys(names)]
    for system in systems:
        contents.check_embedder(system)
    files = _site(systems, examples, plugins)
    readme = folder / "README.md"
    if readme.exists() and sha256(readme) != written.get(readme.name):
        note(f"{readme} is your own, and stays. A Space needs `sdk: static` in its front matter.")
        del files[readme.name]
    ledger = {name: checksum(data) for name, data in files.items()}
    with together(folder, shared=True) as scratch:
        for name, data in (files | {LEDGER: json.dumps(ledger).encode()}).items():
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / name).write_bytes(data)
    _remove_earlier(folder, {name: mark for name, mark in written.items() if name not in ledger and "/" in name})


def _remove_earlier(folder: Path, written: dict[str, str]) -> None:
    for earlier in (path for path in folder.glob("embinv-*") if path.is_dir() and not path.is_symlink()):
        held = {path.relative_to(folder).as_posix(): sha256(path) for path in earlier.rglob("*") if path.is_file()}
        if held and held.items() <= written.items():
            shutil.rmtree(earlier)
