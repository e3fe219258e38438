import gc
import shutil
import socket

import pytest
from marionette_driver import By, Wait, keys
from marionette_driver.errors import NoSuchElementException
from marionette_driver.marionette import Marionette

from benchmarks import harness

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")


@pytest.fixture
def firefox():
    if not FIREFOX:
        pytest.skip("needs Firefox, such as Debian's firefox-esr")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    driver = Marionette(port=port, bin=FIREFOX, headless=True, gecko_log="-")
    driver.start_session()
    yield driver
    driver.cleanup()
    del driver
    gc.collect()  # Its profile cleans up when it is collected, which fails at the end of the run.


def test_the_main_path_in_firefox(firefox, server, tmp_path):
    def part(selector, text=""):
        def ready(_):
            element = firefox.find_element(By.CSS_SELECTOR, selector)
            return text in (element.get_property("textContent") or "") and element

        return Wait(firefox, 90, ignored_exceptions=NoSuchElementException).until(
            ready, message=f"{selector} lacks {text!r}"
        )

    (tmp_path / "large.jpg").write_bytes(harness.jpeg("hopper", 12))
    firefox.navigate(server.url)
    part("#verdict", "Accepted")
    firefox.execute_script("document.querySelector('#photo').hidden = false")
    part("#photo").send_keys(str(tmp_path / "large.jpg"))
    part("#credit", "Your photo")
    for key, verdict in ((keys.Keys.END, "Rejected"), (keys.Keys.HOME, "Accepted")):
        part("#p").send_keys(key)
        part("#verdict", verdict)
    assert part("#det-plot .scatterlayer").rect["width"] > 100
    part("[data-tab=compare]").click()
    part("#protection-pemiu [data-level=template]", "accepted")
    assert "tab=compare" in firefox.get_url()
