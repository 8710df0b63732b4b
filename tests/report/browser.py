"""Headless Chromium, with no network."""

import json
import os
import shutil
from contextlib import contextmanager

import pytest
from selenium import webdriver

LAPTOP, PHONE = 1366, 375


@contextmanager
def open_chromium():
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("chromium and chromedriver are not on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    flags = "headless disable-gpu disable-quic disable-background-networking disable-sync"
    flags += " disable-component-update no-first-run" + " no-sandbox" * (os.geteuid() == 0)
    for flag in [*flags.split(), "host-resolver-rules=MAP * ~NOTFOUND"]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


def load_page(browser, page, width, height=800):
    """Open a file. Returns the console's messages, and the other files that it asked for."""
    size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    browser.get_log("performance")
    page_url = page.resolve().as_uri()
    browser.get(page_url)
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    requests = [e["params"] for e in events if e["method"] == "Network.requestWillBeSent"]
    requested_urls = {
        params["request"]["url"] for params in requests if params["documentURL"] == page_url
    }
    assert page_url in requested_urls
    return browser.get_log("browser"), {
        a for a in requested_urls - {page_url} if not a.startswith("data:")
    }
