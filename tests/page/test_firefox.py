import gc
import shutil
import socket

import pytest

from benchmarks import harness

marionette = pytest.importorskip("marionette_driver", reason="it needs Python 3.12 or older")
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")


@pytest.fixture
def firefox():
    if not FIREFOX:
        pytest.skip("needs Firefox, such as Debian's firefox-esr")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    driver = marionette.marionette.Marionette(port=port, bin=FIREFOX, headless=True, gecko_log="-")
    driver.start_session()
    yield driver
    driver.cleanup()
    del driver
    gc.collect()  # Its profile cleans up when it is collected, which fails at the end of the run.


def test_the_main_path_in_firefox(firefox, server, tmp_path):
    def part(selector, text=""):
        def ready(_):
            element = firefox.find_element("css selector", selector)
            return text in (element.get_property("textContent") or "") and element

        return marionette.Wait(firefox, 90, ignored_exceptions=marionette.errors.NoSuchElementException).until(
            ready, message=f"{selector} lacks {text!r}"
        )

    (tmp_path / "large.jpg").write_bytes(harness.jpeg("hopper", 12))
    firefox.navigate(server.url)
    part("#verdict", "Accepted")
    firefox.execute_script("document.querySelector('#photo').hidden = false")
    part("#photo").send_keys(str(tmp_path / "large.jpg"))
    part("#credit", "Your photo")
    for key, verdict in ((marionette.keys.Keys.END, "Rejected"), (marionette.keys.Keys.HOME, "Accepted")):
        part("#p").send_keys(key)
        part("#verdict", verdict)
    assert part("#det-plot .shown .scatterlayer").rect["width"] > 100
    part("[data-tab=compare]").click()
    part("#protection-pemiu [data-level=template]", "Attacker wins")
    assert "tab=compare" in firefox.get_url()
