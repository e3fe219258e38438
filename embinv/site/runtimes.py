"""What a browser needs to run the page's Python, from npm and PyPI at pinned versions and checksums."""

import os
import subprocess
import sys
import tarfile
import urllib.request
import zipfile
from dataclasses import dataclass
from pathlib import Path

from embinv._util.cache import cache_folder
from embinv._util.files import atomic, sha256, together
from embinv._util.progress import note
from embinv.errors import DataError

Files = dict[str, bytes]
_PLATFORM = ("--platform", "pyemscripten_2026_0_wasm32", "--python-version", "3.14")


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    sha256: str

    def __str__(self) -> str:
        return f"{self.name} {self.version}"


# `site/static/networks.js` calls exports of onnxruntime that are no public interface, so a new version needs a test.
PYODIDE = Package("pyodide", "314.0.8", "9a52704e0ae5b07aaacb8e4fed9f1658e8024694a078695ea45ac79dee4cefcb")
ONNXRUNTIME = Package("onnxruntime-web", "1.31.1", "bdccdb9fbb9ab537247c0c734e9b1d2b1b338b4f2a09faa58f0dc1cfa27c312c")
PLOTLY = Package(
    "plotly.js-basic-dist-min", "4.2.0", "58567c92c45bea6c7813c9b43defa118baec278f7abba56ab5d67e6be81b672c"
)
WHEELS = (
    Package("numpy", "2.6.0", "25d2d483a1f15de63ea4a840f2ba0995bcf6e752a51394d67d3460632022a7fc"),
    Package("pydantic", "2.14.4", "653a2ad9f6d8858529c77c72717d0ea991d6c6837fe683246b2f4b2bbfc3fadc"),
    Package("pydantic_core", "2.50.5", "b2910ec0fa5aeb9bef70156f2b79f4783978fdcfaa7b2f1b5d1814458d2e79a1"),
    Package("annotated_types", "0.9.0", "aaec44242fa1ca64010f6ee8b9f5c19108ad9d0ffed1bdf51a6676c639261ed0"),
    Package("typing_extensions", "4.16.0", "481caa481374e813c1b176ada14e97f1f67a4539ce9cfeb3f350d78d6370c2e8"),
    Package("typing_inspection", "0.4.5", "bc210535442b39e1bf2805e0c7a17dfd6a4ace760c84c7f7d16245d23a6b1c39"),
)


def _kept(package: Package) -> Path | None:
    """An earlier download, if it is whole."""
    files = cache_folder("runtimes").glob(f"{package.name}-{package.version}[-.]*")
    return next((file for file in files if sha256(file) == package.sha256), None)


def _checked(package: Package) -> Path:
    if file := _kept(package):
        return file
    raise DataError(f"The download of {package} has the wrong checksum, so it was not used. Try again.")


def from_npm(package: Package, *names: str) -> Files:
    """These files of it. npm itself need not be installed, and NPM_CONFIG_REGISTRY names a mirror."""
    if not _kept(package):
        note(f"Downloading {package}.")
        registry = os.environ.get("NPM_CONFIG_REGISTRY", "https://registry.npmjs.org").rstrip("/")
        file = f"{package.name}-{package.version}.tgz"
        with atomic(cache_folder("runtimes") / file) as scratch:
            try:
                with urllib.request.urlopen(f"{registry}/{package.name}/-/{file}", timeout=60) as response:
                    scratch.write_bytes(response.read())
            except OSError as error:
                raise DataError(f"Could not download {package} from npm ({error}). Check the connection.") from error
    with tarfile.open(_checked(package)) as archive:
        members = ((member.name.removeprefix("package/"), archive.extractfile(member)) for member in archive)
        return {name: file.read() for name, file in members if name in names and file}


def from_pypi(package: Package) -> Files:
    """All the files of its wheel for browsers."""
    if not _kept(package):
        note(f"Downloading {package} for browsers.")
        with together(cache_folder("runtimes")) as scratch:
            options = ["--no-deps", "--only-binary=:all:", *_PLATFORM, "--dest", str(scratch)]
            command = [sys.executable, "-m", "pip", "download", *options, f"{package.name}=={package.version}"]
            pip = subprocess.run(command, capture_output=True, text=True)
            if pip.returncode:
                cause = pip.stderr.strip().rpartition("\n")[2]
                raise DataError(f"pip could not download {package} ({cause}). It needs the extra `site` and a network.")
    with zipfile.ZipFile(_checked(package)) as archive:
        return {one.filename: archive.read(one) for one in archive.infolist() if not one.is_dir()}
