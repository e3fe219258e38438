"""Firefox and WebKit, each as a driver with `get` and `execute_script`."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest


@contextmanager
def firefox():
    marionette = pytest.importorskip("marionette_driver.marionette", reason="it needs Python 3.12 or older")
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not program:
        pytest.skip("needs Firefox, such as Debian's firefox-esr")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    driver = marionette.Marionette(port=port, bin=program, headless=True, gecko_log="-")
    driver.start_session()
    try:
        yield driver.navigate, lambda script: driver.execute_script(script, sandbox=None)
    finally:
        driver.cleanup()


@contextmanager
def webkit():
    from selenium import webdriver

    program, browsers = shutil.which("WebKitWebDriver"), sorted(Path("/usr/lib").glob("*/webkit*/MiniBrowser"))
    if not (program and browsers and shutil.which("Xvfb")):
        pytest.skip("needs Debian's webkit2gtk-driver and xvfb")
    with subprocess.Popen(["Xvfb", "-displayfd", "1", "-nolisten", "tcp"], stdout=subprocess.PIPE, text=True) as screen:
        try:
            options = webdriver.WebKitGTKOptions()
            options.binary_location = str(browsers[0])
            options.add_argument("--automation")
            variables = os.environ | {"DISPLAY": f":{screen.stdout.readline().strip()}"}
            with webdriver.WebKitGTK(options, webdriver.WebKitGTKService(program, env=variables)) as driver:
                yield driver.get, driver.execute_script
        finally:
            screen.terminate()
