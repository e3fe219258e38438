import base64
import io
import random

import numpy as np
import psutil
import pytest
from axe_playwright_python.sync_playwright import Axe
from PIL import Image
from playwright.sync_api import expect

import embinv
from benchmarks import harness
from benchmarks.harness import settle
from embinv.engine import to_uri
from embinv.pipeline.reconstruction import reconstruct
from embinv.system.registry import current_systems


def opened(page, query=""):
    page.goto(f"/?{query}")
    settle(page)


def shown(page):
    settle(page)
    return page.get_attribute("#reconstruction", "src"), page.inner_text("#score")


def expected(system, photo, seed, **settings):
    [embedding] = system.embed(embinv.align(embinv.read_photo(photo))[None])
    [result] = reconstruct(system, embedding, [embinv.PEMIU(**settings)], attack="direct", seed=seed)
    return to_uri(result.face, "jpeg"), f"{result.similarity:.2f}"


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


@pytest.mark.slow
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


def test_a_shared_link_opens_its_setting_and_saves_a_figure(page, portrait):
    system = embinv.load("arcface-mini")
    opened(
        page, "system=arcface-mini&k=64&p=5&seed=4000000000&attack=direct&fmr=0.01&example=hopper&tab=explore&step=0"
    )
    assert shown(page) == expected(system, portrait("hopper"), block_size=64, moved=5, seed=4_000_000_000)
    expect(page.locator("#gauge")).to_contain_text(f"{system.threshold(0.01):.2f}")
    with page.expect_download() as download:
        page.click("#save-figure")
    assert Image.open(download.value.path()).width > 9 * 112


def test_a_retired_system_is_in_the_menu_only_while_a_link_has_chosen_it(page, system):
    opened(page, "system=elasticface-mini")
    menu = page.locator("#system")
    expect(menu.locator("option", has_text="retired")).to_have_text(["elasticface-mini (retired)"])
    menu.select_option(system.name)
    expect(menu.locator("option")).to_have_text(current_systems())


def test_a_bad_link_falls_back_with_a_notice(page):
    opened(page, "k=64&p=1&seed=-3&example=<b>&system=constructor")
    expect(page.locator("#notice")).to_contain_text("system, p, seed, example")
    expect(page.locator("#k-value")).to_have_text("64")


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
    page.wait_for_function("document.querySelector('dialog video').videoWidth")
    page.click("#snap")
    expect(page.locator("#notice")).to_contain_text("No face")  # Chromium's stand-in camera shows a pattern.
    assert page.evaluate("document.querySelector('dialog video').srcObject") is None


def test_another_face_can_be_picked_and_an_idle_page_forgets_them(page, portrait, tmp_path):
    both = Image.new("RGB", (900, 512))
    both.paste(Image.open(portrait("obama")))
    both.paste(Image.open(portrait("collins")), (550, 100))
    both.save(tmp_path / "both.png")
    page.clock.install()
    opened(page)
    page.set_input_files("#photo", tmp_path / "both.png")
    expect(page.locator("#pipeline .hint")).to_contain_text("2 faces")
    page.get_by_role("button", name="Face 2 of your photo").click()
    expect(page.locator("#credit")).to_have_text("Face 2 of your photo")
    pictures = [shown(page)[0], page.get_attribute("#original", "src")]
    page.clock.fast_forward("10:01")
    expect(page.locator("#credit")).to_contain_text("Eileen Collins")
    assert not any(picture in page.content() for picture in pictures)


@pytest.mark.parametrize(("theme", "width"), [("light", 390), pytest.param("dark", 1366, marks=pytest.mark.slow)])
def test_each_tab_fits_and_has_no_serious_accessibility_finding(theme, width, page):
    page.set_viewport_size({"width": width, "height": 800})
    opened(page, f"step=1&__theme={theme}")
    for tab, ready in (
        ("explore", "#rsr-plot .shown svg"),
        ("compare", "#grid[aria-busy=false]"),
        ("match", "#match-plain img[src]"),
        ("results", ".results svg"),
    ):
        page.click(f"[data-tab={tab}]")
        page.wait_for_selector(ready)
        findings = Axe().run(page).response["violations"]
        assert [(f["id"], f["nodes"][0]["html"]) for f in findings if f["impact"] in ("serious", "critical")] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_stale_result_looks_stale_until_the_server_is_back(browser, system, portrait):
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    with harness.server() as first:
        page.goto(first.url)
        settle(page)
    page.locator("#k").press("ArrowRight")
    page.locator("#p").press("ArrowRight")  # The new K's own frame may have been fetched ahead.
    expect(page.locator("#notice")).to_contain_text("did not answer")
    expect(page.locator("#rebuilt")).to_have_css("opacity", "0.3")
    page.click("[data-tab=results]")
    with harness.server(port=first.port):
        expect(page.locator("#table-table-1")).to_be_visible()
        page.click("[data-tab=explore]")
        assert shown(page) == expected(system, portrait(), block_size=64, moved=3, seed=1)
        settle(page, strip=True)
        expect(page.locator("#notice")).to_be_hidden()
        expect(page.locator("#det-plot .shown .scatterlayer")).to_be_attached()
    page.close()


@pytest.mark.parametrize(("query", "place"), [("k=32&p=11", 11), ("k=32&p=random&seed=43108", 17)])
def test_the_saved_figure_holds_the_face_on_the_screen(query, place, page):
    opened(page, query)
    on_screen = Image.open(io.BytesIO(base64.b64decode(shown(page)[0].partition(",")[2])))
    with page.expect_download() as download:
        page.click("#save-figure")
    figure = Image.open(download.value.path()).convert("RGB")
    corners = [(10 + 178 * (tile % 9), 30 + 218 * (tile // 9)) for tile in range(18)]
    tiles = [figure.crop((x, y, x + 168, y + 168)).resize((112, 112)) for x, y in corners]
    errors = [np.abs(np.asarray(tile, int) - np.asarray(on_screen)).mean() for tile in tiles]
    assert np.argmin(errors) == place and min(errors) < 3


def test_a_double_click_opens_one_camera_and_closing_stops_it(page):
    page.add_init_script("""
        const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
        window.streams = [];
        navigator.mediaDevices.getUserMedia = (wish) => open(wish).then((one) => (streams.push(one), one));""")
    opened(page)
    page.evaluate("for (const _ of [1, 2]) document.querySelector('#webcam').click()")
    page.wait_for_function("document.querySelector('dialog video').videoWidth")
    page.keyboard.press("Escape")
    page.wait_for_function("streams.length === 1 && streams[0].getTracks().every((t) => t.readyState === 'ended')")


def test_p_survives_a_trip_through_a_coarse_k_and_back_undoes_a_step(page):
    opened(page, "k=32&p=2")
    for key in ("End", "ArrowLeft", "ArrowLeft"):
        page.locator("#k").press(key)
    expect(page.locator("#k-value")).to_have_text("32")
    expect(page.locator("#p-value")).to_have_text("2")
    page.select_option("#attack", "known-seed")
    expect(page.locator("#rebuilt-about")).to_contain_text("the template and the seed")
    page.go_back()
    expect(page.locator("#attack")).to_have_value("direct")
    page.go_forward()
    expect(page.locator("#strip-title")).to_contain_text("known-seed")


def test_a_link_holds_matchs_pair(page):
    page.goto("/?tab=match")
    page.locator("[data-slot=second]").get_by_role("button", name="Grace Hopper").click()
    page.goto(page.url)
    expect(page.locator("#match-protected .verdict")).to_have_text("No match")


def test_a_notice_goes_with_its_cause(page, tmp_path):
    opened(page, "stpe=3")
    expect(page.locator("#notice")).to_contain_text("no setting called stpe")
    Image.new("RGB", (300, 300)).save(tmp_path / "blank.png")
    page.set_input_files("#photo", tmp_path / "blank.png")
    expect(page.locator("#notice")).to_contain_text("No face")
    page.get_by_role("button", name="Grace Hopper").click()
    expect(page.locator("#notice")).to_be_hidden()


def test_each_of_a_class_of_forty_can_be_picked_from_a_large_turned_photo(page, class_photo, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    class_photo(8, 5, side=460).transpose(2).save(tmp_path / "class.jpg", quality=98, exif=exif)
    opened(page)
    page.set_input_files("#photo", tmp_path / "class.jpg")
    page.get_by_role("button", name="Face 40 of your photo").click()
    expect(page.locator("#credit")).to_have_text("Face 40 of your photo")


def test_a_phones_photo_gives_the_librarys_face(page, system, tmp_path):
    (tmp_path / "phone.jpg").write_bytes(harness.jpeg("biden", 12))
    opened(page, "k=32&p=11")
    page.set_input_files("#photo", tmp_path / "phone.jpg")
    expect(page.locator("#credit")).to_have_text("Your photo")
    assert shown(page) == expected(system, tmp_path / "phone.jpg", block_size=32, moved=11, seed=1)


def test_a_phone_shows_the_faces_the_verdict_and_p_together(page):
    page.set_viewport_size({"width": 390, "height": 664})
    opened(page, "stpe=3")
    for part in ("#original", "#reconstruction", "#verdict", "#p", "#notice"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("width", [1152, 1280])
def test_the_faces_stay_level_and_the_curves_inside_their_axes(width, page):
    page.set_viewport_size({"width": width, "height": 768})
    opened(page)
    page.locator("#k").press("Home")
    page.wait_for_selector("#det-plot .shown .scatterlayer", state="attached")
    box = lambda part: page.locator(part).bounding_box()  # noqa: E731
    assert box("#original")["y"] == box("#reconstruction")["y"]
    assert box("#det-legend")["y"] + box("#det-legend")["height"] <= box("#det-plot")["y"]
    assert 0 < box("#det-plot .shown .xtitle")["y"] - box("#det-plot")["y"] < box("#det-plot")["height"]
    clip = page.locator("#det-plot .shown [clip-path]:has(.scatterlayer)").get_attribute("clip-path")
    assert page.locator(clip.removeprefix("url(").removesuffix(")")).count() == 1


def test_the_plots_of_another_k_are_drawn_ahead_and_only_its_own_are_shown(page):
    opened(page, "k=32")
    expect(page.locator("#rsr-plot .scatterlayer")).to_have_count(4, timeout=20_000)
    ahead = page.evaluate_handle("[...document.querySelectorAll('#rsr-plot > div')]")
    page.locator("#k").press("End")
    expect(page.locator("#rsr-plot .shown .xtick").last).to_have_text("4")
    expect(page.locator("#rsr-plot > div:visible")).to_have_count(1)
    assert ahead.evaluate("layers => layers.includes(document.querySelector('#rsr-plot .shown'))")


def test_frames_for_another_k_are_fetched_ahead_only_once_the_slider_rests(page):
    page.clock.install(time=0)
    opened(page, "k=32&p=2")
    settle(page, strip=True)
    page.clock.pause_at(600)
    asked = page.evaluate_handle("""() => {
        const [asked, send] = [[], fetch];
        window.fetch = (url, options) => (asked.push(JSON.parse(options.body)), send(url, options));
        Object.assign(document.querySelector("#p"), { value: 15 }).dispatchEvent(new Event("input"));
        return asked;
    }""")
    for _ in range(4):
        page.clock.run_for(100)
        page.locator("#p").press("ArrowLeft")
    expect(page.locator("#p-value")).to_have_text("12")
    assert asked.json_value() == []
    page.clock.resume()
    page.wait_for_function("asked => asked.length === 3", arg=asked)
    assert {one["k"]: one["moves"] for one in asked.json_value()} == {16: [24], 64: [6], 128: [3]}


def test_whitening_stops_the_jigsaw_and_not_the_attacker_with_the_seed(page):
    opened(page, "k=16&p=random&attack=unshuffle&whiten=1")
    expect(page.locator("#guess-about")).to_contain_text("which is wrong")
    page.select_option("#attack", "known-seed")
    settle(page)
    expect(page.locator("#verdict")).to_contain_text("Accepted")


def test_in_a_frame_that_grows_the_bars_stay_in_view_and_a_reload_keeps_the_settings(page, server):
    parent = """<body style="margin: 0"><iframe style="width: 100%; height: 2400px; border: 0"></iframe><script>
        document.querySelector("iframe").src = `/?__sign=secret&${location.search.slice(1)}`;
        onmessage = ({ data }) => data.queryString && history.replaceState(null, "", data.queryString);</script>"""
    page.route("**/space*", lambda route: route.fulfill(body=parent, content_type="text/html"))
    page.goto("/space?step=3")
    frame = page.frame_locator("iframe")
    frame.locator('.stage[aria-busy="false"]').wait_for()
    frame.locator("#k").press("End")
    frame.locator("#copy-link").click()
    expect(frame.locator("#notice")).to_contain_text("k=128")
    assert "secret" not in frame.locator("#notice").inner_text() + page.url
    page.evaluate("scrollTo(0, 450)")
    for bar in ("#notice", "#lesson"):
        expect(frame.locator(bar)).to_be_in_viewport(ratio=1)
    page.reload()
    expect(frame.locator("#k-value")).to_have_text("128")


def test_a_first_release_link_to_the_last_step_opens_its_question(page):
    page.goto("/?system=arcface-mini&k=32&p=random&seed=1&attack=unshuffle&fmr=0.001&example=obama&tab=results&step=10")
    expect(page.locator("#lesson-question")).to_have_text("What does help?")
    expect(page.locator("#notice")).to_be_hidden()
    page.click("#lesson-show")
    expect(page.locator("#grid")).to_be_visible()


def test_a_mistyped_address_gives_the_page_and_the_theme_survives_a_reload(page):
    page.goto("/step=3")
    expect(page.locator("#notice")).to_contain_text("no page at that address")
    expect(page.locator("#lesson-count")).to_contain_text("3 of")
    page.click("#theme")
    page.reload()
    settle(page)
    expect(page.locator("body")).to_contain_class("dark")


def test_whitening_follows_the_fmr_and_a_regression_shows_no_blocks(page):
    opened(page, "k=128&whiten=1&attack=learned")
    expect(page.locator("#row-guess")).to_be_hidden()
    before = page.inner_text("#det-about").partition("turns away")[2][:6]
    page.select_option("#fmr", "0.01")
    expect(page.locator("#det-about")).to_contain_text("lets in 1% of strangers turns away")
    expect(page.locator("#det-about")).not_to_contain_text(f"turns away{before}")


def test_results_have_contents_and_follow_explores_system(page, system):
    page.goto("/?tab=results&results=published/espressif-mbf")
    page.locator(".contents button").last.click()
    expect(page.locator(".results h3").last).to_be_in_viewport()
    page.click("[data-tab=explore]")
    page.click("[data-tab=results]")
    expect(page.locator("#results-system")).to_have_value(system.name)


def test_a_phone_on_its_side_and_a_swipe_on_a_chart(browser, server):
    page = browser.new_page(viewport={"width": 844, "height": 340}, has_touch=True, is_mobile=True)
    page.goto(server.url)
    settle(page)
    for part in ("#reconstruction", "#verdict", "#p"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    page.click("#webcam")
    page.wait_for_function("document.querySelector('dialog video').videoWidth")
    expect(page.locator("#snap")).to_be_in_viewport(ratio=1)
    page.keyboard.press("Escape")
    page.locator("#det-plot .shown svg").first.scroll_into_view_if_needed()
    before, touch = page.evaluate("scrollY"), page.context.new_cdp_session(page)
    for kind, y in (("touchStart", 200), *(("touchMove", y) for y in range(190, 90, -10))):
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": 400, "y": y}]})
    page.wait_for_function(f"scrollY > {before + 40}")
    page.close()


def test_dlib_judges_by_distance_on_every_tab(page):
    pytest.importorskip("dlib")
    opened(page, "system=dlib&p=0")
    expect(page.locator("#similarity")).to_contain_text("distance under 0.5")
    expect(page.locator("#verdict")).to_contain_text("Accepted")
    assert page.get_attribute("#k", "max") == "2"
    page.click("[data-tab=match]")
    verdict = page.locator("#match-unprotected .verdict")
    expect(verdict).to_have_text("Too close to call")  # Its firm threshold is too strict for the example pair.
    page.locator("[data-slot=second]").get_by_role("button", name="Barack Obama, 2012").click()
    expect(verdict).to_have_text("Match")
    page.click("[data-tab=compare]")
    expect(page.locator("#protection-ckks [data-level=key]")).to_contain_text("Attacker wins")
    expect(page.locator("#protection-ironmask .price")).to_contain_text("of strangers in")
    page.click("[data-tab=results]")
    expect(page.locator(".results h2")).to_have_text("dlib on LFW")
