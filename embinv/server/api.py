"""`/invert` for gradio_client.

Gradio would write a client's upload to a cache on disk. Here the upload stays in memory under a random
ticket, which stands where Gradio expects a path, until the call uses it or a minute has passed.
"""

import asyncio
import secrets
from collections.abc import AsyncGenerator
from typing import Any

import gradio as gr
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request
from starlette.routing import Route

from embinv.engine import to_uri
from embinv.errors import EmbinvError, PhotoError
from embinv.measures.stored import without_faulty_probe
from embinv.page.answers.offer import open_system
from embinv.photo.align import crop, faces_in_order
from embinv.photo.read import read_photo
from embinv.pipeline.reconstruction import draw_seed, reconstruct
from embinv.protections.pemiu import PEMIU, parse_moved
from embinv.server.lanes import BusyError, Lanes
from embinv.server.routes import endpoint, for_visitors
from embinv.server.sorting import lane_of_attack
from embinv.server.uploads import Uploads
from embinv.system import registry

TICKET_SECONDS = 60
_MOST_TICKETS = 64
_FORM_BYTES = 4096  # what multipart encoding adds to a file


class Api:
    def __init__(self, lanes: Lanes, memory: Uploads) -> None:
        self.lanes, self.memory = lanes, memory
        self.uploads: dict[str, bytes] = {}
        self.route = Route("/gradio_api/upload", endpoint(self._upload), methods=["POST"])

    async def _upload(self, request: Request) -> list[str]:
        if len(self.uploads) >= _MOST_TICKETS:
            raise BusyError
        async with self.memory.read(request, allowance=_FORM_BYTES) as body:

            async def stream() -> AsyncGenerator[bytes, None]:
                yield body

            parser = MultiPartParser(request.headers, stream(), max_files=1)
            parser.spool_max_size = len(body) + 1  # It would move a larger file to disk.
            try:
                file = (await parser.parse()).get("files")
            except (MultiPartException, KeyError, ValueError):
                file = None
            if not isinstance(file, UploadFile):
                raise PhotoError("Send one photo, with gradio_client.handle_file.")
            ticket = secrets.token_hex(16)
            self.uploads[ticket] = await file.read()
        self.memory.held_bytes += len(self.uploads[ticket])
        asyncio.get_running_loop().call_later(TICKET_SECONDS, self._take, ticket)
        return [ticket]

    def _take(self, ticket: str) -> bytes | None:
        data = self.uploads.pop(ticket, None)
        self.memory.release(len(data or b""))
        return data

    async def invert(
        self,
        photo: gr.FileData,
        k: int = 32,
        p: int | str = 0,
        seed: int | None = None,
        attack: str = "direct",
        system: str = registry.DEFAULT,
        fmr: float | None = None,
    ) -> dict[str, Any]:
        """What `embinv invert --json` prints, and under `picture` the reconstruction as a PNG data URI."""
        data = self._take(str(photo.get("path"))) if isinstance(photo, dict) else None

        def subject() -> tuple[Any, int]:
            if data is None:
                raise PhotoError("Send a local photo with gradio_client.handle_file. The server fetches no URL.")
            pixels = read_photo(data)
            faces = faces_in_order(pixels)
            return crop(pixels, faces[0]), len(faces)

        def inversion() -> dict[str, Any]:
            opened, pemiu = open_system(system), PEMIU(k, moved=parse_moved(str(p)))
            drawn = draw_seed(attack) if seed is None else seed
            [result] = reconstruct(opened, opened.embed(face[None])[0], [pemiu], attack=attack, seed=drawn)
            return without_faulty_probe(opened, result.summary(fmr)) | {
                "faces": count,
                "picture": to_uri(result.face),
            }

        try:
            face, count = await self.lanes.run("photos", subject)
            return await self.lanes.run(lane_of_attack(attack), inversion)
        except EmbinvError as error:
            raise gr.Error(for_visitors(error), print_exception=False) from None

    def register(self, blocks: gr.Blocks) -> None:
        """Call it inside `with blocks:`."""
        gr.api(self.invert, api_name="invert", concurrency_limit=2)
