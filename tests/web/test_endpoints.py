import resource
import subprocess
import sys

import pytest
from prometheus_client.parser import text_string_to_metric_families

from support import eventually, lines, run, run_json, solve
from wirevet.server.web.feeds.charts import trends
from wirevet.text.times import timestamp

MESSAGE = lines(solve())


def samples(service):
    families = text_string_to_metric_families(service.fetch("/metrics").text)
    return {
        (each.name, *(each.labels[key] for key in sorted(each.labels))): each.value
        for family in families
        for each in family.samples
    }


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:1", 200),
        ("[::1]:1", 200),
        ("[::1]", 200),
        ("vet.EXAMPLE.", 200),
        ("other.example", 403),
        ("localhost.other.example", 403),
        ("127.0.0.1.other.example:1", 403),
        ("192.0.2.1", 403),
    ],
)
def test_a_foreign_host_is_refused(shared, host, status):
    assert shared.fetch("/health.json", headers={"Host": host}).status == status
    assert shared.post(MESSAGE, {"Host": host}).status == status


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://localhost:1", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Origin": "http://localhost:2"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ],
)
def test_another_site_may_link_but_not_post(shared, headers, status):
    headers = headers | {"Host": "localhost:1"}
    assert shared.post(MESSAGE, headers).status == status
    assert shared.fetch("/", headers=headers).status == 200


@pytest.mark.parametrize("path", ["/", "/metrics", "/absent", "/../page.js"])
def test_every_answer_forbids_what_comes_from_elsewhere(shared, path):
    headers = shared.fetch(path).headers
    assert headers["Content-Security-Policy"].startswith("default-src 'none'")
    assert headers["X-Content-Type-Options"] == "nosniff"


def test_health_and_metrics_agree_with_the_doctor_and_labels_are_bounded(service):
    assert samples(service)["wirevet_health_level", "unknown"] == 1
    for number in range(110):
        service.post(MESSAGE, source=f"s{number}")
    service.post(lines(solve(), solve(hMin=None)), source="late")
    assert service.fetch("/health.json").json == run_json("doctor", "--server", service.address)
    metrics = samples(service)
    assert metrics["wirevet_health_level", "red"] == 1
    assert metrics["wirevet_indicator_level", "search_success", "green"] == 1
    assert metrics["wirevet_indicator_value", "search_conformance"] == 0.5
    assert metrics["wirevet_findings_total", "wrong_type", "solver.complete"] == 1
    assert metrics["wirevet_source_level", "red", "(other sources)"] == 1
    assert metrics["wirevet_messages_total", "solver.complete", "(other sources)", "accepted"] == 11
    assert len({key[2] for key in metrics if key[0] == "wirevet_source_level"}) == 101
    status = service.fetch("/status.json").json
    assert (status["sources"][0]["name"], status["sources_omitted"]) == ("late", 61)


def test_a_full_disk_shows_everywhere_and_passes(service):
    def limit(size):
        resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    limit(600_000)
    refused = service.post(b"{" + b"x" * 900_000, contract="solver.complete")
    assert (refused.status, refused.headers["Retry-After"]) == (503, "1")
    assert service.fetch("/healthz").status == 503
    assert samples(service)["wirevet_store_up",] == 0
    assert service.fetch("/status.json").json["indicators"][0]["name"] == "store_health"
    limit(resource.RLIM_INFINITY)
    eventually(lambda: service.fetch("/healthz").status == 200)


def test_a_trend_keeps_a_short_red_and_shows_an_outage_as_a_gap():
    def point(minute, level="green"):
        return {"at": timestamp(minute * 60), "level": level, "value": 1, "display": "1"}

    day = [point(n, "red" if n == 100 else "green") for n in range(1440) if not 600 <= n < 660]
    drawn = trends({"old": day, "new": [point(1439)]}, 1439 * 60)
    levels = [each and each["level"] for each in drawn["old"]["bars"]]
    assert levels == [*["green"] * 3, "red", *["green"] * 16, None, None, *["green"] * 26]
    assert drawn["new"]["seconds"] == 86400 and drawn["new"]["bars"][:-1] == [None] * 47


def test_a_taken_port_is_one_sentence(shared):
    done = run("serve", "--listen", "127.0.0.1:0", "--http", shared.ready["http"])
    assert (done.returncode, done.err.count("\n")) == (2, 1) and "with --http" in done.err


def test_aiohttp_is_loaded_only_for_http():
    code = "import sys, wirevet.server.lifecycle; sys.exit('aiohttp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
