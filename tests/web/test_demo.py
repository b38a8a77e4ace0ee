"""`wirevet demo --keep`"""

import json
import re
import runpy
import subprocess
from itertools import islice
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import psutil

from support import ROOT, WIREVET, eventually


def test_the_demo_keeps_its_page_up_and_leaves_nothing_behind():
    with subprocess.Popen([*WIREVET, "demo", "--keep"], stdout=subprocess.PIPE, text=True) as demo:
        try:
            sink = Path(demo.stdout.readline().partition("sink at ")[2].strip())
            url = next(x for line in demo.stdout for x in re.findall(r"http://127\S+", line))

            def sources():
                with build_opener(ProxyHandler({})).open(f"{url}status.json") as answer:
                    return [each["name"] for each in json.load(answer)["sources"]]

            eventually(lambda: "planner-2" in sources())
            children = psutil.Process(demo.pid).children()
        finally:
            demo.terminate()
        assert demo.wait(30) == 0
    assert len(children) == 2 and not any(each.is_running() for each in children)
    assert not sink.parent.exists()


def test_the_fleets_fault_comes_and_goes(shared):
    fleet = runpy.run_path(str(ROOT / "clients/examples/solver_fleet.py"))
    levels = []
    for runs in islice(fleet["rounds"](), 18):
        fleet["post"](shared.address, [each for each in runs if each.source == "planner-2"])
        levels.append(shared.fetch("/health.json").json["level"])
    assert levels[:13] == ["green"] * 3 + ["red"] * 10 and levels[-1] == "green"
