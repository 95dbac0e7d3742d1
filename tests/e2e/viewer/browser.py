"""Drives pages in Debian's headless Chromium, with software WebGL."""

import contextlib
import io
import shutil

import numpy as np
import pytest
from PIL import Image


@contextlib.contextmanager
def launch_chromium():
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")
    playwright_api = pytest.importorskip("playwright.sync_api")
    flags = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]
    flags += ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"]
    with playwright_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        with contextlib.closing(browser):
            yield browser


@contextlib.contextmanager
def open_page(browser, path, **options):
    """Fails if the page logs an error, opens a dialog or requests anything but a local page."""
    options = {"viewport": {"width": 960, "height": 480}, "reduced_motion": "reduce"} | options
    with contextlib.closing(browser.new_context(**options)) as context:
        page = context.new_page()
        page.set_default_timeout(120_000)
        problems, urls = [], []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: line.type == "error" and problems.append(line.text))
        page.on("request", lambda request: urls.append(request.url))
        page.goto(path.as_uri())
        yield page
        assert problems == []
        assert all(url.startswith("file:") and url.endswith(".html") for url in urls), urls


def capture_pane(page, name):
    """The RGB pixels of a viewer's pane under its caption, once the camera is at rest."""
    page.locator("#stage[aria-busy=false]").wait_for()
    box = page.locator(f"[data-pane={name}]").bounding_box()
    margin = 36
    box |= {"y": box["y"] + margin, "height": box["height"] - 2 * margin}
    return np.asarray(Image.open(io.BytesIO(page.screenshot(clip=box))).convert("RGB"), dtype=int)
