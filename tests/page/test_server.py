import asyncio
import json
import shutil
import socket
import threading
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from starlette.routing import Router

from benchmarks import harness
from embinv.engine import to_uri
from embinv.page.answers.question import Question
from embinv.server.addresses import addresses
from embinv.server.lanes import BusyError, Lanes
from embinv.server.routes import QUESTIONS, routes
from embinv.system.registry import DEFAULT


@pytest.fixture(scope="module")
def space():
    """app.py as a Space starts it, but on loopback, and with a proxy set that refuses every connection."""
    variables = {"SPACE_ID": "someone/embinv", "SYSTEM": "spaces", "GRADIO_SSR_MODE": "true"}
    with socket.socket() as proxy:
        proxy.bind(("127.0.0.1", 0))
        variables |= {"http_proxy": f"http://127.0.0.1:{proxy.getsockname()[1]}", "no_proxy": "", "NO_PROXY": ""}
        with harness.server([str(harness.ROOT / "app.py")], GRADIO_SERVER_NAME="127.0.0.1", **variables) as running:
            yield running


@pytest.fixture(scope="module")
def client(space):
    return Client(space.url, verbose=False, analytics_enabled=False)


def call(url, data=None, headers=None):
    try:
        with urllib.request.urlopen(urllib.request.Request(url, data, headers or {}), timeout=60) as response:
            return response.status, json.load(response)
    except urllib.error.HTTPError as error:
        return error.code, json.load(error)


def test_the_api_answers_as_the_cli_does(client, cli, portrait, space):
    answer = client.predict(handle_file(portrait()), k=64, p=3, seed=7, api_name="/invert")
    assert answer.pop("picture").startswith("data:image/png;base64,")
    assert answer == json.loads(cli("invert", portrait(), "-k", 64, "-p", 3, "--seed", 7, "--json").out)
    assert list(client.view_api(return_format="dict")["named_endpoints"]) == ["/invert"]
    assert not space.files()


def test_the_api_names_a_mistake(client, portrait):
    with pytest.raises(AppError, match="cannot move alone"):
        client.predict(handle_file(portrait()), p=1, api_name="/invert")


def test_the_api_fetches_no_url(client):
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(self.path)

    with HTTPServer(("127.0.0.1", 0), Handler) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        with pytest.raises(AppError, match="fetches no URL"):
            client.predict(handle_file(f"http://127.0.0.1:{other.server_port}/a.jpg"), api_name="/invert")
        other.shutdown()
    assert not seen


def test_an_upload_good_or_refused_leaves_no_file_and_no_log(space, portrait):
    log, photo = space.log.read_text(), harness.jpeg("obama", 6)
    assert call(space.url + "embinv/photo", photo)[1]["count"] == 1
    assert call(space.url + "embinv/photo", photo[:5000]) == (
        400,
        {"error": "The image is cut off or damaged. Copy or save it again."},
    )
    assert "30 MB" in call(space.url + "embinv/photo", b"", {"content-length": "31000000"})[1]["error"]
    form = (
        b'--cut\r\nContent-Disposition: form-data; name="files"; filename="a.jpg"\r\n\r\n' + photo + b"\r\n--cut--\r\n"
    )
    [ticket] = call(space.url + "gradio_api/upload", form, {"content-type": "multipart/form-data; boundary=cut"})[1]
    assert call(f"{space.url}gradio_api/file={ticket}")[0] == 404
    assert not space.files() and space.log.read_text() == log


@pytest.mark.parametrize(
    ("route", "body", "status"),
    [
        ("embinv/embed", {"system": str(harness.ROOT / "models/arcface-mini"), "face": ""}, 400),
        ("embinv/embed", {"system": DEFAULT, "face": "data:,nonsense"}, 400),
        ("embinv/frames", {"system": DEFAULT, "k": 32, "seed": 1, "moves": [0], "embedding": [1]}, 400),
        ("embinv/frames", {"system": DEFAULT, "k": 4, "seed": 1, "moves": [0], "embedding": [1] * 512}, 400),
        ("embinv/frames", {}, 400),
        ("gradio_api/process_recording", {}, 404),
    ],
)
def test_a_bad_request_gets_a_message(route, body, status, space):
    code, answer = call(space.url + route, json.dumps(body).encode())
    assert code == status and answer["error"]


def test_first_frames_go_ahead_and_a_full_server_says_that_it_is_busy():
    async def scenario():
        lanes, order, release = Lanes(), [], threading.Event()
        lanes.limits["photos"] = 1
        photo = asyncio.create_task(lanes.run("photos", lambda: (release.wait(30), order.append("photo"))))
        later = asyncio.create_task(lanes.run("background", lambda: order.append("background")))
        await asyncio.sleep(0)
        with pytest.raises(BusyError, match="busy"):
            await lanes.run("photos", print)
        await lanes.run("first", lambda: order.append("first"))
        release.set()
        await asyncio.gather(photo, later)
        return order

    assert asyncio.run(scenario()) == ["first", "photo", "background"]


def test_visitors_take_turns_and_abandoned_work_is_never_done(monkeypatch):
    monkeypatch.setenv("EMBINV_THREADS", "2")

    async def scenario():
        lanes, order, release = Lanes(), [], threading.Event()
        tasks = [asyncio.create_task(lanes.run("searches", release.wait, "greedy"))]
        for visitor in ("greedy", "greedy", "gone", "modest"):
            tasks.append(asyncio.create_task(lanes.run("searches", partial(order.append, visitor), visitor)))
        await asyncio.sleep(0)
        tasks[3].cancel()
        release.set()
        await asyncio.wait(tasks)
        return order

    assert asyncio.run(scenario()) == ["modest", "greedy", "greedy"]


def test_a_visitor_who_hangs_up_costs_only_the_piece_of_work_that_runs(monkeypatch):
    pieces, sent = [], []

    class Slow(Question):
        async def resolve(self, run):
            for piece in range(5):
                await run(partial(pieces.append, piece))

    async def scenario():
        messages = [{"type": "http.disconnect"}, {"type": "http.request", "body": b'{"system": ""}'}]

        async def receive():
            return messages.pop()

        async def send(message):
            sent.append(message)

        scope = {"type": "http", "method": "POST", "path": "/embinv/slow", "headers": [], "query_string": b""}
        await Router(routes(None, Lanes(), None))(scope, receive, send)
        await asyncio.sleep(0.2)

    monkeypatch.setitem(QUESTIONS, "slow", Slow)
    asyncio.run(scenario())
    assert len(pieces) <= 1 and sent[0]["status"] == 400


def test_a_file_over_the_limit_gets_its_message_after_it_is_sent(space):
    assert "30 MB" in call(space.url + "embinv/photo", bytes(45_000_000))[1]["error"]


def test_uploads_that_do_not_fit_in_memory_together_wait(space):
    photo = harness.jpeg("obama", 0.3) + bytes(25_000_000)
    with ThreadPoolExecutor(12) as pool:
        assert [status for status, _ in pool.map(call, [space.url + "embinv/photo"] * 12, [photo] * 12)] == [200] * 12


@pytest.mark.parametrize("megapixels", [1.2, 12])
def test_the_page_crops_a_large_photo_as_the_cli_does(megapixels, space, cli, tmp_path):
    (tmp_path / "a.jpg").write_bytes(harness.jpeg("hopper", megapixels))
    [face] = call(space.url + "embinv/photo", (tmp_path / "a.jpg").read_bytes())[1]["faces"]
    ask = lambda route, **more: call(space.url + route, json.dumps({"system": DEFAULT} | more).encode())[1]  # noqa: E731
    [frame] = ask("embinv/frames", embedding=ask("embinv/embed", face=face), k=32, seed=1, moves=[11])
    assert (
        json.loads(cli("invert", tmp_path / "a.jpg", "-p", 11, "--seed", 1, "--json").out)["similarity"]
        == frame["score"]
    )


@pytest.mark.parametrize("route", ["gradio_api/user", "monitoring", "gradio_api/runs", "gradio_api/proxy=x"])
def test_a_route_that_is_not_listed_is_closed(route, space):
    assert call(space.url + route)[0] == 404


@pytest.mark.parametrize(("route", "query"), [("logout", "mistyped=1"), ("a/step=3", "step=3&mistyped=1")])
def test_any_other_address_leads_to_the_page(route, query, space):
    with urllib.request.urlopen(space.url + route, timeout=60) as response:
        assert response.url == f"{space.url}?{query}"


def test_a_broken_system_shows_no_path_and_a_missing_threshold_hides_no_system(space, system, faces):
    folder = shutil.copytree(system.folder, space.folder / "cut")
    try:
        manifest = json.loads((folder / "system.json").read_text())
        del manifest["thresholds"]["values"]["16"]
        (folder / "system.json").write_text(json.dumps(manifest))
        sizes = call(space.url + "embinv/config")[1]["systems"]["cut"]["sizes"]
        assert sizes["16"]["thresholds"] == {} and sizes["32"]["thresholds"]["0.001"] == system.threshold(0.001, 32)
        (folder / "embedder.onnx").write_bytes(b"half")
        error = call(space.url + "embinv/embed", json.dumps({"system": "cut", "face": to_uri(faces[0])}).encode())[1]
        assert "damaged" in error["error"] and str(space.folder) not in error["error"]
    finally:
        shutil.rmtree(folder)


def test_only_an_open_host_gets_a_public_address():
    assert addresses("127.0.0.1") == addresses("localhost") == addresses("::1") == []
    assert addresses("classroom.example") == ["classroom.example"]


HANGING = """
import sys, time, embinv

class Hanging(embinv.Protection):
    name = "hanging"
    def protect(self, embeddings, *, seed=None):
        time.sleep(1e6)

class Leaving(embinv.Attack):
    name = "leaving"
    def prepare(self, knowledge):
        sys.exit()
"""


def test_a_plugin_that_hangs_or_exits_costs_only_its_own_answer(tmp_path, embeddings):
    (tmp_path / "bad.py").write_text(HANGING)
    with harness.server(
        ["-m", "embinv", "serve", "--plugin", str(tmp_path / "bad.py")], EMBINV_PLUGIN_SECONDS="1"
    ) as own:

        def ask(route, **more):
            question = {"system": DEFAULT, "embedding": embeddings[0].tolist()} | more
            return call(own.url + route, json.dumps(question).encode())[1]

        row = partial(ask, "embinv/ladder", key=1, levels=["template"], pairs=128)
        assert "hanging did not return from protect" in row(spec="hanging")["error"]
        assert "leaving called sys.exit" in ask("embinv/frames", k=32, seed=1, moves=[0], attack="leaving")["error"]
        assert row(spec="cosine-noise:theta=0.8")["cells"][0]["verdicts"]["0.001"]["accepted"]
        assert "leaving" in call(own.url + "embinv/config")[1]["systems"][DEFAULT]["attacks"]
