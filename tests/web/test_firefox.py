import shutil

import pytest
from playwright.sync_api import expect

from benchmarks import harness

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")


@pytest.mark.skipif(not FIREFOX, reason="needs Firefox, such as Debian's firefox-esr")
def test_the_main_path_in_firefox(server, tmp_path):
    (tmp_path / "large.jpg").write_bytes(harness.jpeg("hopper", 12))
    with harness.sync_playwright() as playwright:
        firefox = playwright.firefox.launch(channel="moz-firefox", executable_path=FIREFOX)
        # Playwright's emulation needs its own build of Firefox.
        page = firefox.new_page(
            **dict.fromkeys(("color_scheme", "reduced_motion", "forced_colors", "contrast"), "null")
        )
        errors = []
        page.on("pageerror", errors.append)
        page.goto(server.url)
        harness.settle(page)
        page.set_input_files("#photo", tmp_path / "large.jpg")
        expect(page.locator("#credit")).to_have_text("Your photo")
        for key, verdict in (("End", "Rejected"), ("Home", "Accepted")):
            page.locator("#p").press(key)
            expect(page.locator("#verdict")).to_contain_text(verdict)
        expect(page.locator("#det-plot .scatterlayer")).to_be_visible()
        page.click("[data-tab=compare]")
        expect(page.locator("#protection-pemiu [data-level=template]")).to_contain_text("accepted")
        assert not errors
