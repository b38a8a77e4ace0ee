"""Every outlet of a service says since when and why."""

import json
import time

from support import WITH_HTTP, eventually, lines, run_json, solve
from wirevet.text.times import seconds_of
from wirevet_client import Client

PATH = "/metrics/searchHealth/terminationReason"


def test_a_bad_run_after_many_good_ones_is_red_everywhere_and_after_a_restart(start_service):
    service = start_service(*WITH_HTTP)
    service.post(lines(*[solve()] * 4000), source="solver-7")
    began = int(time.time())
    service.post(lines(*[solve(terminationReason="goal")] * 200), source="solver-7")
    with Client(service.address) as client:
        shown = client.health()["indicators"]["search_conformance"]
    (cause,) = shown["causes"]
    assert (shown["level"], cause["code"], cause["path"]) == ("red", "invalid_enum", PATH)
    assert cause["count"] == 200 and began <= seconds_of(shown["since"]) <= time.time()

    def logged():
        events = map(json.loads, service.log.read_text().splitlines())
        return [each for each in events if each["event"] == "indicator_degraded"]

    (event,) = eventually(logged)
    assert (event["source"], event["since"]) == ("solver-7", shown["since"])
    assert PATH in event["causes"][0]
    eventually(lambda: service.published()["indicators"].get("search_conformance") == shown)
    assert service.fetch("/health.json").json["indicators"]["search_conformance"] == shown

    assert service.stop() == 0
    again = start_service("--store", service.store)
    health = run_json("doctor", "--server", again.address)
    assert health["indicators"]["search_conformance"] == shown
