"""The routes that the page's scripts call. They bypass Gradio's queue and its file cache."""

import asyncio
import gzip
from collections.abc import Awaitable, Callable
from functools import cache, partial
from typing import Any

from pydantic import TypeAdapter, ValidationError
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from embinv._util.progress import note
from embinv.errors import EmbinvError, ModelError, SettingError
from embinv.page import files
from embinv.page.answers import QUESTIONS
from embinv.page.answers.faces import faces_in
from embinv.page.config import PageConfig
from embinv.photo.read import read_photo
from embinv.server.lanes import BusyError, Lane, Lanes
from embinv.server.sorting import lane_of
from embinv.server.uploads import Uploads

_JSON: TypeAdapter[Any] = TypeAdapter(Any)


def for_visitors(error: EmbinvError) -> str:
    """What is wrong with a model names the server's paths, so that goes to its log."""
    if not isinstance(error, ModelError):
        return str(error)
    note(str(error))
    return "This system's files are missing or damaged. Whoever runs the server finds the cause in its log."


async def _unless_gone(request: Request, work: Awaitable[Any]) -> Any:
    """Drop the work if the visitor stops waiting for it. The body has been read, so the next message says that."""
    working, leaving = asyncio.ensure_future(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait((working, leaving), return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise ClientDisconnect
        return working.result()
    finally:
        working.cancel()
        leaving.cancel()


def endpoint(handler: Callable[[Request], Awaitable[Any]]) -> Callable[[Request], Awaitable[Response]]:
    """Answer with JSON, and turn a visitor's mistake into a message. No answer may be cached, and none is logged."""

    async def respond(request: Request) -> Response:
        try:
            answer, status = await handler(request), 200
        except EmbinvError as error:
            answer, status = {"error": for_visitors(error)}, 503 if isinstance(error, BusyError) else 400
        except (ValidationError, ClientDisconnect):
            answer, status = {"error": "The request was not understood. Load the page again."}, 400
        return Response(_JSON.dump_json(answer), status, {"cache-control": "no-store"}, "application/json")

    return respond


@cache
def _plotly() -> bytes:
    return gzip.compress(files.plotly(), 4)


def _serve_plotly(_request: Request) -> Response:
    headers = {"content-encoding": "gzip", "cache-control": "max-age=86400"}
    return Response(_plotly(), media_type="text/javascript", headers=headers)


def routes(page_config: PageConfig, lanes: Lanes, uploads: Uploads) -> list[BaseRoute]:
    def in_turn(request: Request, lane: Lane) -> Callable[[Callable[[], Any]], Awaitable[Any]]:
        """A class shares one address, so each tab makes up a name. It is kept only while its request waits."""
        visitor = request.headers.get("x-visitor") or (request.client and request.client.host)
        return partial(lanes.run, lane, visitor=visitor)

    async def ping(_request: Request) -> bool:
        return True

    async def config(request: Request) -> Any:
        return await in_turn(request, "first")(page_config.config)

    async def results(request: Request) -> Any:
        name = request.query_params.get("system", "")
        return await in_turn(request, "first")(lambda: files.results(name))

    async def photo(request: Request) -> Any:
        async with uploads.read(request) as data:
            return await _unless_gone(request, in_turn(request, "photos")(lambda: faces_in(read_photo(data))))

    async def ask(request: Request) -> Any:
        kind = QUESTIONS.get(request.path_params["question"])
        if kind is None:
            raise SettingError(f"There is no such route. Ask for photo, {', '.join(QUESTIONS)}.")
        question = kind.model_validate_json(await request.body())
        return await _unless_gone(request, in_turn(request, lane_of(question))(question.answer))

    return [
        Mount("/embinv/static", StaticFiles(packages=[("embinv.page", "static"), ("embinv.server", "static")])),
        Route("/embinv/plotly.js", _serve_plotly),
        Route("/embinv/ping", endpoint(ping)),
        Route("/embinv/config", endpoint(config)),
        Route("/embinv/results", endpoint(results)),
        Route("/embinv/photo", endpoint(photo), methods=["POST"]),
        Route("/embinv/{question}", endpoint(ask), methods=["POST"]),
    ]
