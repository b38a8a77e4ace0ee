"""Make docs/images/status.png: the status page after some minutes of the example producers."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parent.parent
PRODUCERS = ("crafting_solver.py", "replay_agent.py", "reward_emitter.py")


def produce(address: str, minutes: int) -> None:
    """A round a minute, which is a bar of each trend."""
    for minute in range(minutes):
        time.sleep(60 - time.time() % 60 if minute else 0)
        for script in PRODUCERS:
            command = [sys.executable, ROOT / "clients/examples" / script, "--server", address]
            seed = ["--seed", str(minute)] if script == "reward_emitter.py" else []
            subprocess.run([*command, *seed], check=True, capture_output=True)


def photograph(url: str, path: Path) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1200, "height": 600})
        page.goto(url)
        page.wait_for_selector(".trend")
        sources = page.locator(".columns").bounding_box()
        area = {"x": 0, "y": 0, "width": 1200, "height": sources["y"] + sources["height"] + 16}
        page.screenshot(path=path, full_page=True, clip=area)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=10)
    parser.add_argument("--out", type=Path, default=ROOT / "docs/images/status.png")
    args = parser.parse_args()
    serve = [sys.executable, "-m", "wirevet", "serve"]
    serve += ["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(serve, cwd=folder, stdout=subprocess.PIPE) as service,
    ):
        try:
            addresses = json.loads(service.stdout.readline())
            produce(addresses["grpc"], args.minutes)
            photograph(f"http://{addresses['http']}/", args.out)
        finally:
            service.terminate()


if __name__ == "__main__":
    main()
