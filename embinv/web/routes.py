"""The routes that the page's scripts call. They bypass Gradio's queue and its file cache."""

import gzip
from collections.abc import Awaitable, Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from embinv.errors import EmbinvError, SettingError
from embinv.system import System
from embinv.web.config import PageConfig, open_system, published_results
from embinv.web.lanes import BusyError, Lanes
from embinv.web.questions import QUESTIONS, faces_in


def endpoint(handler: Callable[[Request], Awaitable[Any]]) -> Callable[[Request], Awaitable[Response]]:
    """Answer with JSON, and turn a visitor's mistake into a message. No answer may be cached, and none is logged."""

    async def respond(request: Request) -> Response:
        try:
            answer, status = await handler(request), 200
        except EmbinvError as error:
            answer, status = {"error": str(error)}, 503 if isinstance(error, BusyError) else 400
        except (ValidationError, ClientDisconnect):
            answer, status = {"error": "The request was not understood. Load the page again."}, 400
        return JSONResponse(answer, status, {"cache-control": "no-store"})

    return respond


@cache
def _plotly() -> bytes:
    from plotly.offline import get_plotlyjs

    return gzip.compress(get_plotlyjs().encode(), 4)


def _serve_plotly(_request: Request) -> Response:
    headers = {"content-encoding": "gzip", "cache-control": "max-age=86400"}
    return Response(_plotly(), media_type="text/javascript", headers=headers)


@lru_cache(maxsize=8)
def _results(source: System | str) -> str | None:
    from embinv.evaluation.report import fragment

    if isinstance(source, str):
        return fragment(published_results()[source])
    return fragment(source.results, source) if source.results else None


def routes(page_config: PageConfig, lanes: Lanes) -> list[BaseRoute]:
    async def config(_request: Request) -> Any:
        return await lanes.run("first", page_config.config)

    async def results(request: Request) -> Any:
        name = request.query_params.get("system", "")
        return await lanes.run("first", lambda: _results(name if name in page_config.published else open_system(name)))

    async def photo(request: Request) -> Any:
        async with lanes.upload(request) as data:
            return await lanes.run("photos", lambda: faces_in(data))

    async def ask(request: Request) -> Any:
        kind = QUESTIONS.get(request.path_params["question"])
        if kind is None:
            raise SettingError(f"There is no such route. Ask for photo, {', '.join(QUESTIONS)}.")
        question = kind.model_validate_json(await request.body())
        return await lanes.run(question.lane, question.answer)

    return [
        Mount("/embinv/static", StaticFiles(directory=Path(__file__).parent / "static")),
        Route("/embinv/plotly.js", _serve_plotly),
        Route("/embinv/config", endpoint(config)),
        Route("/embinv/results", endpoint(results)),
        Route("/embinv/photo", endpoint(photo), methods=["POST"]),
        Route("/embinv/{question}", endpoint(ask), methods=["POST"]),
    ]
