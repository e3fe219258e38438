import base64
import signal

import pytest
from playwright.sync_api import expect

import embinv
from benchmarks import harness
from benchmarks.classroom import post
from benchmarks.harness import settle
from benchmarks.video import frame_of, write_video
from embinv.engine import to_uri
from embinv.system.registry import DEFAULT

STREAMS = """
    const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
    window.streams = [];
    navigator.mediaDevices.getUserMedia = (wish) => open(wish).then((one) => (streams.push(one), one));"""
ALL_OFF = "streams.length && streams.every((one) => one.getTracks()[0].readyState === 'ended')"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with harness.chromium(write_video(tmp_path_factory.mktemp("camera") / "two.y4m", ["collins biden"])) as opened:
        yield opened


def start(page):
    settle(page)
    page.click("#live")
    expect(page.locator("#credit")).to_contain_text("The camera is on, following one of 2 faces")
    settle(page)


def test_it_follows_one_face_and_the_controls_and_freezes_into_an_upload(page, tmp_path):
    page.goto("/?p=0")
    start(page)
    sides = set()
    for _ in range(25):
        with page.expect_response("**/live") as response:
            pass
        sides.add(response.value.json()["centre"][0] > 240)
    assert len(sides) == 1
    page.locator("#p").press("End")
    expect(page.locator("#template-about")).to_have_text("16 blocks out of place")
    page.select_option("#attack", "unshuffle")
    expect(page.locator("#guess-about")).to_contain_text("which is right")
    picture = page.evaluate("""async () => {
        const { live } = await import("/embinv/static/live.js");
        document.querySelector("#freeze").click();
        return live.picture;
    }""")
    expect(page.locator("#credit")).to_contain_text("of your photo")
    settle(page)
    title, frozen = page.inner_text("#credit"), page.get_attribute("#reconstruction", "src")
    (tmp_path / "frame.jpg").write_bytes(base64.b64decode(picture.partition(",")[2]))
    page.reload()
    settle(page)
    page.set_input_files("#photo", tmp_path / "frame.jpg")
    page.get_by_role("button", name=title).click()
    expect(page.locator("#reconstruction")).to_have_attribute("src", frozen)


def test_the_camera_goes_off_on_another_tab_on_back_when_hidden_and_when_idle(page):
    page.add_init_script(STREAMS)
    page.clock.install()
    page.goto("/")
    hide = "Object.defineProperty(document, 'hidden', { value: true });"
    hide += "document.dispatchEvent(new Event('visibilitychange'))"
    for leave in (
        lambda: (page.click("[data-tab=match]"), page.click("[data-tab=explore]")),
        lambda: (page.click("#reshuffle"), page.go_back()),
        lambda: page.clock.fast_forward("03:01"),
        lambda: page.evaluate(hide),
    ):
        start(page)
        expect(page.locator("#mirror")).to_contain_text("Camera on")
        leave()
        page.wait_for_function(ALL_OFF)
        expect(page.locator("#credit")).to_contain_text("Eileen Collins")


def test_a_frame_with_no_face_says_so(server):
    frame = {"system": DEFAULT, "k": 32, "seed": 1, "moved": 0, "picture": to_uri(frame_of("", 0), "jpeg")}
    assert post(f"{server.url}embinv/live", frame) == {"count": 0}


def test_a_followed_face_gives_the_embedding_of_its_upload_and_a_lost_one_is_sought(server, system):
    frame, found = {"system": DEFAULT, "k": 32, "seed": 1, "moved": 0}, {"landmarks": [[9, 9]] * 5}
    for phase in (0, 0.2):
        picture = to_uri(photo := frame_of("obama", phase), "jpeg")
        found = post(f"{server.url}embinv/live", frame | {"picture": picture, "landmarks": found["landmarks"]})
        # 0.98 cannot hold: noise in a photo's lowest bit alone moves its landmarks that far. This frame is a JPEG, and
        # its face is followed from the frame before.
        assert system.embed(embinv.align(photo)[None])[0] @ found["embedding"] > 0.9
        assert found.get("count") == (None if phase else 1)


@pytest.mark.slow
def test_a_stalled_server_is_named_and_no_control_lies_meanwhile(page, server, portrait):
    page.goto("/")
    settle(page, strip=True)
    server.process.send_signal(signal.SIGSTOP)
    try:
        page.set_input_files("#photo", portrait("hopper"))
        expect(page.locator("#working")).to_contain_text("Looking for faces")
        expect(page.locator("#save-figure")).to_be_disabled()
        page.click("#deployed")
        expect(page.locator("#p-value")).to_have_text("…")
        expect(page.locator("#notice")).to_contain_text("did not answer")
        expect(page.locator("#working span")).to_be_empty()
    finally:
        server.process.send_signal(signal.SIGCONT)
    expect(page.locator("#credit")).to_have_text("Your photo")
    settle(page)
    expect(page.locator("#working span")).to_be_empty()


def test_https_keeps_its_certificate_between_starts_and_leads_plain_http_to_itself(browser, tmp_path):
    said = []
    for _ in range(2):
        with harness.server(["-m", "embinv", "serve", "--https"], EMBINV_CACHE=str(tmp_path)) as running:
            page = browser.new_page(ignore_https_errors=True)
            page.goto(f"{running.url}?k=64")
            settle(page)
            assert page.url.startswith("https://") and page.inner_text("#k-value") == "64"
            said += [line for line in running.log.read_text().splitlines() if "fingerprint" in line]
            page.close()
    [kept] = tmp_path.glob("certificates/*")
    assert said[0] == said[1] and kept.stat().st_mode & 0o077 == 0


def test_an_open_prompt_and_an_unplugged_camera_are_named_and_a_double_click_stops_for_good(page):
    page.add_init_script(STREAMS)
    page.goto("/")
    start(page)
    page.dblclick("#live")
    page.wait_for_function(f"{ALL_OFF} && streams.length === 1")
    start(page)
    page.evaluate("streams.at(-1).getTracks()[0].dispatchEvent(new Event('ended'))")
    expect(page.locator("#notice")).to_contain_text("unplugged")
    page.evaluate("() => { navigator.mediaDevices.getUserMedia = () => new Promise(() => {}); }")
    page.click("#live")
    expect(page.locator("#notice")).to_contain_text("asking whether")


def test_no_face_stays_once_everybody_has_left(page):
    page.goto("/")
    start(page)
    page.route("**/live", lambda route: route.fulfill(json={"count": 0}))
    expect(page.locator("#no-face")).to_be_visible()
    for part in ("#reconstruction", "#verdict", "#rebuilt-about", "#probe-table"):
        expect(page.locator(part)).to_be_hidden()
    expect(page.locator("#credit")).not_to_contain_text("following")
