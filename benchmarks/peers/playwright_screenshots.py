"""The usual way to render: Playwright opens each page in a new context, and keeps its markup and picture.

It archives no response, runs no timer, does not scroll and checks nothing.
"""

import os
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

program, listing = sys.argv[1:]
with sync_playwright() as driver:
    browser = driver.chromium.launch(executable_path=program, proxy={"server": os.environ["http_proxy"]})
    for number, url in enumerate(Path(listing).read_text().split()):
        with browser.new_context() as context:
            page = context.new_page()
            page.goto(url, timeout=0)
            clip = {"x": 0, "y": 0, "width": 1280, "height": 10_000}
            page.screenshot(path=f"{number}.png", full_page=True, clip=clip, timeout=0)
            Path(f"{number}.html").write_text(page.content())
