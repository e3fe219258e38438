"""The files that a browser's Python starts with: its libraries, embinv's own code, the plugins and the systems."""

import ast
import io
import json
import re
import sys
import zipfile
from collections.abc import Sequence
from pathlib import Path

from embinv._util.cache import checksum
from embinv.embedders.base import Embedder
from embinv.errors import SettingError
from embinv.photo import yunet
from embinv.plugins import MODULE_PREFIX
from embinv.site.runtimes import Files
from embinv.system import System

INSTALLED = "/lib/python3.14/site-packages"  # where the worker unpacks them
_PACKAGE = Path(__file__).parent.parent
_FOR_COMPUTERS = {"auditing", "cli", "datasets", "fitting", "paper", "server", "training"}
_UNUSED_IN_WHEELS = re.compile(r"/(tests|f2py|include|_examples|v1)/|\.dist-info/|\.(pyi|pxd|a|h|c)$")
_UNUSED_IN_PYTHON = re.compile(
    r"(_pyrepl|dbm|html|http|multiprocessing|sqlite3|unittest|wsgiref|xml|xmlrpc|zoneinfo/_zoneinfo)/"
    r"|encodings/(cp(?!437)|mac_|iso|euc|koi|big5|gb|shift)|(pdb|doctest|imaplib|smtplib|mailbox|_pyio|_pydatetime)\.py"
)
_NOT_IN_BROWSERS = {"multiprocessing", "subprocess", "socket", "sqlite3", "http", "xml", "unittest"}


def needed(wheel: Files) -> Files:
    return {name: data for name, data in wheel.items() if not _UNUSED_IN_WHEELS.search(name)}


def standard_library(zipped: bytes) -> bytes:
    """Without what the page never imports, and not compressed, since it packs far better as a whole."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(zipped)) as whole, zipfile.ZipFile(buffer, "w") as kept:
        for name in whole.namelist():
            if not _UNUSED_IN_PYTHON.match(name):
                kept.writestr(zipfile.ZipInfo(name), whole.read(name))
    return buffer.getvalue()


def _product() -> bytes:
    from onnx import TensorProto, helper

    a, b, c = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, None]) for name in "abc")
    graph = helper.make_graph([helper.make_node("MatMul", ["a", "b"], ["c"])], "product", [a, b], [c])
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 18)]).SerializeToString()


def check_plugin(path: Path) -> None:
    """A browser has NumPy and most of Python's own library, and nothing else."""
    available = {"embinv", "numpy", *sys.stdlib_module_names} - _NOT_IN_BROWSERS
    for node in ast.walk(ast.parse(path.read_bytes())):
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        modules = [one.name for one in node.names] if isinstance(node, ast.Import) else [node.module or "."]
        for module in modules:
            if module.partition(".")[0] not in available:
                raise SettingError(
                    f"{path}, line {node.lineno} imports {module}, and in a browser a plugin has only NumPy. "
                    "Write it without that, or host the page with `embinv serve`."
                )


def own_code(plugins: Sequence[Path], detector: bytes) -> Files:
    sources = (path.relative_to(_PACKAGE) for path in sorted(_PACKAGE.rglob("*.py")))
    files = {one.as_posix(): (_PACKAGE / one).read_bytes() for one in sources if one.parts[0] not in _FOR_COMPUTERS}
    files |= {f"assets/{yunet.PREPARED}": detector, "assets/product.onnx": _product()}
    files |= {f"assets/plugins/{number:03}/{path.stem}.py": path.read_bytes() for number, path in enumerate(plugins)}
    return {f"embinv/{name}": data for name, data in files.items()}


def _in_one_file(model: Path) -> bytes:
    import onnx

    return onnx.load(model).SerializeToString()


def system_files(system: System) -> Files:
    """Its folder, with an embedder from elsewhere beside it. Nothing says where that lay, or what it was fitted on."""
    folder, manifest = f"embinv/models/{system.name}", system.manifest.model_copy(deep=True)
    files = {name: system.file(name).read_bytes() for name in manifest.checksums if name != "fitted.npz"}
    for path in (*system.folder.glob("results.json"), *sorted(system.folder.glob("protections/*/results.json"))):
        files[path.relative_to(system.folder).as_posix()] = json.dumps(json.loads(path.read_bytes())).encode()
    if outside := manifest.embedder:
        files["outside.onnx"] = _in_one_file(outside.locate())
        outside.file, outside.sha256 = f"{INSTALLED}/{folder}/outside.onnx", checksum(files["outside.onnx"])
        outside.repo, outside.external_data = None, {}
    manifest.provenance = {}
    files["system.json"] = manifest.model_dump_json(exclude_none=True, by_alias=True).encode()
    return {f"{folder}/{name}": data for name, data in files.items()}


def check_embedder(system: System) -> None:
    """One that is Python code must come from a plugin's file, which `check_plugin` has passed."""
    name = system.manifest.plugin
    if name and not Embedder.known()[name].__module__.startswith(MODULE_PREFIX):
        raise SettingError(f"The embedder of {system.name} needs a library that browsers lack. Choose an ONNX one.")
