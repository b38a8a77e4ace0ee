"""Make docs/images/status.png: an indicator of `wirevet demo --keep`, on the status page."""

import argparse
import io
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).resolve().parent.parent
WIDTH = 1000


@contextmanager
def demo() -> Iterator[str]:
    """Gives the URL of its page."""
    command = [sys.executable, "-m", "wirevet", "demo", "--keep"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield next(url for line in process.stdout for url in re.findall(r"http://\S+", line))
        finally:
            process.terminate()


def photograph(url: str, cycles: int) -> bytes:
    expect.set_options(timeout=150_000 * cycles)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": 900})
        page.goto(f"{url}#/indicators/search_conformance?source=planner-2&seconds=900")
        expect(page.locator(".band").nth(cycles - 1)).to_be_attached()
        expect(page.locator(".facts")).to_contain_text("turned red")
        chart = page.locator("figure").bounding_box()
        area = {"x": 0, "y": 0, "width": WIDTH, "height": chart["y"] + chart["height"] + 16}
        return page.screenshot(clip=area)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cycles", type=int, default=6, help="faults to wait for, 2 minutes each")
    parser.add_argument("--url", help="the page of a demo that is running already")
    parser.add_argument("--out", type=Path, default=ROOT / "docs/images/status.png")
    args = parser.parse_args()
    with nullcontext(args.url) if args.url else demo() as url:
        picture = Image.open(io.BytesIO(photograph(url, args.cycles)))
    picture.quantize(128, Image.Quantize.FASTOCTREE).save(args.out, optimize=True)


if __name__ == "__main__":
    main()
