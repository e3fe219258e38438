import json
import random
from urllib.parse import parse_qsl, urlparse

import psutil
import pytest
from axe_playwright_python.sync_playwright import Axe
from PIL import Image
from playwright.sync_api import expect

import embinv
from benchmarks import harness
from benchmarks.harness import settle
from embinv.figure import data_uri
from embinv.pipeline import invert_face

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def server():
    with harness.server() as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    with harness.chromium() as opened:
        yield opened


@pytest.fixture
def page(browser, server):
    """Every test also checks that the page throws nothing, talks to no other host and stores nothing of a face."""
    page = browser.new_page(viewport={"width": 1366, "height": 768}, base_url=server.url)
    page.set_default_timeout(60_000)
    errors, requests = [], []
    page.on("pageerror", lambda error: errors.append(error.message))
    page.on("request", lambda request: requests.append(request.url))
    yield page
    stored = page.evaluate("JSON.stringify([localStorage, sessionStorage, document.cookie])")
    page.close()
    assert not errors and not server.files() and len(stored) < 200
    assert [url for url in requests if not url.startswith((server.url, "data:", "blob:"))] == []


def opened(page, query=""):
    page.goto(f"/?{query}")
    settle(page)


def shown(page):
    settle(page)
    return page.get_attribute("#reconstruction", "src"), page.inner_text("#score")


def expected(system, photo, **settings):
    result = invert_face(system, embinv.align(embinv.read_photo(photo)), **settings)
    return data_uri(result.face, "jpeg"), f"{result.similarity:.2f}"


def drag(page, slider, share):
    box = page.locator(slider).bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * share, box["y"] + box["height"] / 2, steps=4)
    page.mouse.up()


def test_upload_and_drag_both_sliders(page, system, portrait, server):
    opened(page)
    for part in ("#original", "#reconstruction", "#p", "#deployed", "#gauge", "#probe", "#det-plot"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    page.set_input_files("#photo", portrait("biden"))
    drag(page, "#p", 0)
    assert shown(page) == expected(system, portrait("biden"), block_size=32, moved=0, seed=1)
    expect(page.locator("#verdict")).to_contain_text("Accepted")
    drag(page, "#p", 1)
    drag(page, "#k", 0)
    assert shown(page) == expected(system, portrait("biden"), block_size=16, moved=32, seed=1)
    expect(page.locator("#verdict")).to_contain_text("Rejected")
    page.wait_for_url("**/*k=16&p=32*")
    assert len(page.url) < 200
    assert {c.laddr.ip for c in server.process.net_connections() if c.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


def test_200_quick_moves_end_on_the_last_setting(page, system, portrait):
    opened(page)
    moves = random.Random(0)
    for move in range(200):
        slider = page.locator(moves.choice(["#k", "#p"]))
        if move == 100:
            page.set_input_files("#photo", portrait("hopper"))
        elif move % 2:
            slider.press(moves.choice(["ArrowLeft", "ArrowRight", "Home", "End"]))
        else:
            slider.evaluate(f"(s) => {{ s.value = s.max * {moves.random()}; s.dispatchEvent(new Event('input')); }}")
    settings = {"block_size": int(page.inner_text("#k-value")), "moved": int(page.inner_text("#p-value"))}
    assert shown(page) == expected(system, portrait("hopper"), seed=1, **settings)
    expect(page.locator("#notice")).to_be_hidden()


def test_a_shared_link_opens_its_setting_and_saves_a_figure(page, system, portrait):
    opened(
        page, "system=arcface-mini&k=64&p=5&seed=4000000000&attack=direct&fmr=0.01&example=hopper&tab=explore&step=0"
    )
    assert shown(page) == expected(system, portrait("hopper"), block_size=64, moved=5, seed=4_000_000_000)
    expect(page.locator("#gauge")).to_contain_text(f"{system.threshold(0.01):.2f}")
    with page.expect_download() as download:
        page.click("#save-figure")
    assert Image.open(download.value.path()).width > 9 * 112


def test_a_bad_link_falls_back_with_a_notice(page):
    opened(page, "k=64&p=1&seed=-3&example=<b>&system=constructor")
    expect(page.locator("#notice")).to_contain_text("system, p, seed, example")
    expect(page.locator("#k-value")).to_have_text("64")


def test_the_lesson_from_first_step_to_last(page):
    steps = json.loads((harness.ROOT / "embinv/web/lesson.json").read_text())
    opened(page)
    page.locator("#lesson-start").press("Enter")
    for number, step in enumerate(steps, 1):
        expect(page.locator("#lesson-question")).to_have_text(step["question"])
        expect(page.locator(f"#{step['light']}.lit")).to_be_in_viewport()
        page.wait_for_url(f"**/*step={number}")
        assert dict(parse_qsl(urlparse(page.url).query)).items() >= {k: str(v) for k, v in step["set"].items()}.items()
        if step["set"] == {"tab": "explore", "k": 32, "p": "random", "attack": "unshuffle"}:
            expect(page.locator("#guess-about")).to_contain_text("is sure of this order, which is right")
            expect(page.locator("#verdict")).to_contain_text("Accepted")
        page.keyboard.press("Enter")
    expect(page.locator("#lesson")).to_be_hidden()


def test_protected_templates_match_and_link(page, portrait):
    page.goto("/?tab=match")
    expect(page.locator("#match-protected .verdict")).to_have_text("Match: linked")
    expect(page.locator("#match-plain .verdict")).to_have_text("Accepted")
    page.set_input_files("[data-slot=second] input", portrait("collins"))
    expect(page.locator("#match-protected .verdict")).to_have_text("No match")


def test_a_refused_file_leaves_the_last_result(page, tmp_path):
    opened(page)
    before = shown(page)
    for data, cause in ((b"", "empty"), (b"text", "not an image"), (bytes(30_000_001), "30 MB")):
        (tmp_path / "a.jpg").write_bytes(data)
        page.set_input_files("#photo", tmp_path / "a.jpg")
        expect(page.locator("#notice")).to_contain_text(cause)
        assert shown(page) == before


def test_the_webcam_takes_a_photo_and_stops(page):
    opened(page)
    page.click("#webcam")
    page.wait_for_function("document.querySelector('video').videoWidth")
    page.click("#snap")
    expect(page.locator("#notice")).to_contain_text("No face")  # Chromium's stand-in camera shows a pattern.
    assert page.evaluate("document.querySelector('video').srcObject") is None


def test_another_face_can_be_picked_and_an_idle_page_forgets_them(page, portrait, tmp_path):
    both = Image.new("RGB", (900, 512))
    both.paste(Image.open(portrait("obama")))
    both.paste(Image.open(portrait("collins")), (550, 100))
    both.save(tmp_path / "both.png")
    page.clock.install()
    opened(page)
    page.set_input_files("#photo", tmp_path / "both.png")
    expect(page.locator("#notice")).to_contain_text("2 faces")
    page.get_by_role("button", name="Face 2 of your photo").click()
    expect(page.locator("#credit")).to_have_text("Face 2 of your photo")
    pictures = [shown(page)[0], page.get_attribute("#original", "src")]
    page.clock.fast_forward("10:01")
    expect(page.locator("#credit")).to_contain_text("Eileen Collins")
    assert not any(picture in page.content() for picture in pictures)


@pytest.mark.parametrize(("theme", "width"), [("light", 390), ("dark", 1366)])
def test_each_tab_fits_and_has_no_serious_accessibility_finding(theme, width, page):
    page.set_viewport_size({"width": width, "height": 800})
    opened(page, f"step=1&__theme={theme}")
    for tab, ready in (("explore", "#rsr-plot svg"), ("match", "#match-plain img[src]"), ("results", ".results svg")):
        page.click(f"[data-tab={tab}]")
        page.wait_for_selector(ready)
        findings = Axe().run(page).response["violations"]
        assert [(f["id"], f["nodes"][0]["html"]) for f in findings if f["impact"] in ("serious", "critical")] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width
