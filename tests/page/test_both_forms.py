"""The page from a server and the page from static files, under the same tests. Then what only the static one does."""

import base64
import json
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from playwright.sync_api import expect

import embinv
from benchmarks import harness
from benchmarks.harness import settle
from benchmarks.video import write_video
from embinv.cli import main
from embinv.photo.yunet import YUNET
from tests.page import other_browsers


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def detector(request):
    try:
        return YUNET.fetch()
    except embinv.ModelError:
        return request.getfixturevalue("outside")("models/face_detection_yunet_2023mar.onnx")


@pytest.fixture(scope="module")
def site(detector, plugin, tmp_path_factory):
    """Its folder and its address, under a path of Python's plain file server."""
    root = tmp_path_factory.mktemp("host")
    harness.run(
        "site", root / "some/path", "--plugin", plugin, EMBINV_YUNET=str(detector), EMBINV_CACHE=f"{root}/cache"
    )
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=root)) as host:
        Thread(target=host.serve_forever, daemon=True).start()
        yield root / "some/path", f"http://127.0.0.1:{host.server_port}/some/path/"
        host.shutdown()


@pytest.fixture(params=["server", "site"])
def url(request):
    found = request.getfixturevalue(request.param)
    return found.url if request.param == "server" else found[1]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with harness.chromium(write_video(tmp_path_factory.mktemp("camera") / "one.y4m", ["biden"])) as opened:
        yield opened


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1366, "height": 768}) as context:
        context.set_default_timeout(90_000)
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error.message))
        yield page
        assert not errors


def upload(page, path, title="Your photo"):
    settle(page)
    page.set_input_files("#photo", path)
    expect(page.locator("#credit")).to_have_text(title)
    settle(page)


def test_every_tab_works_on_a_visitors_face_and_a_site_sends_nothing(url, page, portrait, request):
    requests = []
    page.context.on("request", lambda one: requests.append((one.method, one.url, one.post_data_buffer)))
    page.goto(f"{url}?p=random")
    expect(page.locator("#verdict")).to_contain_text("Rejected")
    upload(page, portrait("hopper"))
    for attack in ("unshuffle", "seed-search", "known-seed"):
        page.select_option("#attack", attack)
        settle(page)
        expect(page.locator("#verdict")).to_contain_text("Accepted")
    page.click("#live")
    expect(page.locator("#credit")).to_contain_text("The camera is on")
    page.dblclick("#freeze")
    expect(page.locator("#credit")).to_have_text("Your photo 2")
    expect(page.locator("#live")).to_have_text("Live")
    page.click("[data-tab=match]")
    page.locator("[data-slot=first]").get_by_role("button", name="Your photo 2").click()
    page.locator("[data-slot=second]").get_by_role("button", name="Joe Biden").click()
    expect(page.locator("#match-protected .verdict")).to_have_text("Match: linked")
    page.click("[data-tab=compare]")
    for name in ("pemiu", "ironmask", "biohash", "sign-flip"):
        expect(page.locator(f"#protection-{name} [data-level=key]")).to_contain_text("Attacker wins")
    with page.expect_download():
        page.click("#save-grid")
    page.click("[data-tab=results]")
    expect(page.locator(".results .legend").first).to_contain_text("Unprotected")
    sent = {one for one in requests if not one[1].startswith(("data:", "blob:"))}
    assert all(address.startswith(url) for _, address, _ in sent)
    if "site" in request.node.callspec.id:
        site = request.getfixturevalue("site")
        files = {url + path.relative_to(site[0]).as_posix() for path in site[0].rglob("*")} | {f"{url}?p=random"}
        assert sent <= {("GET", file, None) for file in files}
        expect(page.locator("#protection-ckks .fault")).to_contain_text("computed when this site was built")


@pytest.mark.slow
def test_a_long_search_on_a_site_can_be_stopped_and_holds_up_no_slider(site, page):
    page.goto(f"{site[1]}?k=16&p=random&whiten=1&attack=seed-search&seed=4000000000")
    page.click("#stop")
    expect(page.locator("#notice")).to_contain_text("says nothing of safety")
    page.select_option("#attack", "known-seed")
    expect(page.locator("#verdict")).to_contain_text("Accepted")
    expect(page.locator("#notice")).to_be_hidden()


def test_the_main_path_at_a_phones_width_in_a_sandboxed_frame_of_another_origin(url, page, site, portrait):
    allowed = "allow-scripts allow-same-origin allow-downloads"
    frame = f'<iframe src="{url}" sandbox="{allowed}" allow="camera" style="width: 390px; height: 2000px"></iframe>'
    (site[0].parent / "parent.html").write_text(frame)
    page.goto(site[1].replace("127.0.0.1", "localhost") + "../parent.html")
    inner = page.frame_locator("iframe")
    expect(inner.locator("#verdict")).to_contain_text("Accepted")
    inner.locator("#photo").set_input_files(portrait("hopper"))
    expect(inner.locator("#credit")).to_have_text("Your photo")
    inner.locator("#p").press("End")
    expect(inner.locator("#verdict")).to_contain_text("Rejected")


@pytest.mark.parametrize("name", ["firefox", "webkit"])
def test_the_main_path_in_another_browser(name, url):
    photo = base64.b64encode(harness.jpeg("hopper", 3)).decode()
    with getattr(other_browsers, name)() as (visit, run):

        def wait_for(selector, text):
            deadline = time.monotonic() + 120
            while text not in run(f"return document.querySelector({selector!r})?.textContent ?? ''"):
                assert time.monotonic() < deadline, run("return document.querySelector('#notice').textContent")
                time.sleep(0.2)

        visit(url)
        wait_for("#verdict", "Accepted")
        run(f"""const [files, input] = [new DataTransfer(), document.querySelector("#photo")];
            files.items.add(new File([Uint8Array.from(atob("{photo}"), (sign) => sign.charCodeAt())], "a.jpg"));
            input.files = files.files;
            input.dispatchEvent(new Event("change"));""")
        wait_for("#credit", "Your photo")
        for place, verdict in ((15, "Rejected"), (0, "Accepted")):
            run(f"Object.assign(document.querySelector('#p'), {{ value: {place} }}).dispatchEvent(new Event('input'))")
            wait_for("#verdict", verdict)
        wait_for("#det-plot .shown", "FMR")
        run("document.querySelector('[data-tab=compare]').click()")
        wait_for("#protection-pemiu [data-level=template]", "Attacker wins")


def test_a_site_scores_as_invert_does_refuses_plainly_and_then_works_with_no_network(
    site, page, detector, portrait, cli, tmp_path, monkeypatch
):
    monkeypatch.setenv("EMBINV_YUNET", str(detector))
    page.goto(f"{site[1]}?p=0")
    page.wait_for_function("navigator.serviceWorker.controller")
    page.context.set_offline(True)
    page.reload()
    upload(page, portrait("obama"))
    wanted = json.loads(cli("invert", portrait("obama"), "--json").out)["similarity"]
    assert float(page.inner_text("#score")) == pytest.approx(wanted, abs=0.03)
    for data, cause in ((b"", "empty"), (b"text", "not an image")):
        (tmp_path / "a.jpg").write_bytes(data)
        page.set_input_files("#photo", tmp_path / "a.jpg")
        expect(page.locator("#notice")).to_contain_text(cause)
        expect(page.locator("#credit")).to_have_text("Your photo")
    blocked = "new Promise((done) => addEventListener('securitypolicyviolation', (event) => done(event.blockedURI)))"
    other = site[1].replace("127.0.0.1", "localhost")
    assert page.evaluate(f"(other) => [{blocked}, fetch(other).catch(() => {{}})][0]", other).startswith(other[:16])


def test_the_example_works_while_a_download_is_broken_and_the_photo_waits_for_it(site, page, portrait):
    page.route("**/parts/*", lambda route: route.fulfill(body="<p>Log in to our network"))
    page.goto(site[1])
    settle(page, strip=True)
    page.locator("#k").press("End")
    expect(page.locator("#embedding-about")).to_contain_text("4 blocks")
    page.click("[data-tab=compare]")
    expect(page.locator("#protection-ckks")).to_contain_text("Computed when this site was built")
    page.click("[data-tab=explore]")
    page.set_input_files("#photo", portrait("hopper"))
    expect(page.locator("#notice")).to_contain_text("A download broke off")
    page.unroute("**/parts/*")
    expect(page.locator("#credit")).to_have_text("Your photo")


def test_too_little_memory_and_an_old_browser_get_a_plain_message(site, page, portrait):
    short = "WebAssembly.Memory = function () { throw new RangeError('could not allocate memory'); };"
    page.route("**/pictures.js", lambda route: route.fulfill(response=(r := route.fetch()), body=short + r.text()))
    page.goto(site[1])
    settle(page)
    page.set_input_files("#photo", portrait("hopper"))
    expect(page.locator("#notice")).to_contain_text("ran out of memory")
    expect(page.locator("#verdict")).to_contain_text("Accepted")
    page.add_init_script("delete window.DecompressionStream")
    page.reload()
    expect(page.locator("#notice")).to_contain_text("too old")


def test_a_site_is_a_static_space_of_text_files_with_their_licences(site):
    files = [path for path in site[0].rglob("*") if path.is_file()]
    assert "sdk: static" in (site[0] / "README.md").read_text()
    assert all(path.stat().st_size < 10**7 and "\0" not in path.read_text() for path in files)
    assert all(name in (site[0] / "LICENCES.txt").read_text() for name in ("CC BY-NC-SA", "Mozilla", "NumPy", "YuNet"))


def test_a_new_build_replaces_the_stored_one_and_only_its_own_files(
    site, page, detector, portrait, tmp_path, monkeypatch
):
    folder, url = site
    page.goto(url)
    page.wait_for_function("navigator.serviceWorker.controller")
    (folder / "CNAME").write_text("mine")
    (tmp_path / "Ada.jpg").write_bytes(portrait("hopper").read_bytes())
    monkeypatch.setenv("EMBINV_YUNET", str(detector))
    monkeypatch.setenv("EMBINV_CACHE", str(folder.parents[1] / "cache"))
    monkeypatch.setattr("embinv.site.ahead.offered", lambda _: [])  # Compare's rows take most of a build's time.
    main(["site", str(folder), "--examples", str(tmp_path)])
    [build] = folder.glob("embinv-*")
    page.reload()
    expect(page.locator("#credit")).to_have_text("Ada")
    while [name.split()[-1] for name in page.evaluate("caches.keys()")] != [build.name]:
        page.wait_for_timeout(300)
    assert (folder / "CNAME").read_text() == "mine"


def test_what_a_site_cannot_hold_is_refused_with_the_cause(tmp_path, plugin):
    (tmp_path / "heavy.py").write_text(plugin.read_text() + "\n        from scipy import linalg\n")
    with pytest.raises(SystemExit, match=r"line \d+ imports scipy"):
        main(["site", str(tmp_path / "a"), "--plugin", str(tmp_path / "heavy.py")])
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(SystemExit, match="would be replaced"):
        main(["site", str(tmp_path)])
    assert (tmp_path / "index.html").read_text() == "mine" and not any((tmp_path / "a").iterdir())


def test_on_device_serves_the_site_over_https_and_takes_nothing(site, browser):
    built = (
        f"import shutil; build.build = lambda to, *_, **__: shutil.copytree({str(site[0])!r}, to, dirs_exist_ok=True)"
    )
    program = f"from embinv.site import build; {built}; from embinv.cli import main; main()"
    with harness.server(["-c", program, "serve", "--on-device", "--https"]) as running:
        page = browser.new_page(ignore_https_errors=True)
        page.goto(running.url)
        expect(page.locator("#verdict")).to_contain_text("Accepted")
        assert page.url.startswith("https://") and page.request.post(page.url, data=b"a face").status == 405
        page.close()
