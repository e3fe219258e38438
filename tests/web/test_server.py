import asyncio
import json
import threading
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError

from benchmarks import harness
from embinv.web.lanes import BusyError, Lanes
from embinv.web.server import addresses


@pytest.fixture(scope="module")
def space():
    """app.py as a Space starts it, but on loopback."""
    variables = {"SPACE_ID": "someone/embinv", "SYSTEM": "spaces", "GRADIO_SSR_MODE": "true"}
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
        ("embinv/embed", {"system": "arcface-mini", "face": "data:,nonsense"}, 400),
        ("embinv/frames", {"system": "arcface-mini", "k": 32, "seed": 1, "moves": [0], "embedding": [1]}, 400),
        ("embinv/frames", {"system": "arcface-mini", "k": 4, "seed": 1, "moves": [0], "embedding": [1] * 512}, 400),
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


def test_only_an_open_host_gets_a_public_address():
    assert addresses("127.0.0.1") == addresses("localhost") == addresses("::1") == []
    assert addresses("classroom.example") == ["classroom.example"]
