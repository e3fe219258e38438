"""Large files as any host serves them: gzipped, as base64, and in pieces.

A Hugging Face Space serves binary files from another host, which the page's policy forbids. Text stays on its own. A
host's compression takes back nearly all that base64 adds.
"""

import base64
import gzip
import hashlib
import io
import tarfile
from typing import Any

from embinv.site.runtimes import Files

_PIECE = 3_000_000  # bytes


def as_tar(files: Files) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def integrity(data: bytes) -> str:
    """A checksum in the form that a browser's `fetch` checks."""
    return f"sha256-{base64.b64encode(hashlib.sha256(data).digest()).decode()}"


class Parts:
    """Collects the pieces, and for each part the list by which `static/parts.js` puts it together again."""

    def __init__(self) -> None:
        self.files: Files = {}
        self.listing: dict[str, list[dict[str, Any]]] = {}

    def add(self, name: str, data: bytes) -> None:
        packed = gzip.compress(data, 6, mtime=0)
        self.listing[name] = []
        for start in range(0, len(packed), _PIECE):
            file, text = f"parts/{len(self.files)}.txt", base64.b64encode(packed[start : start + _PIECE])
            self.files[file] = text
            self.listing[name].append({"file": file, "size": len(text), "integrity": integrity(text)})
