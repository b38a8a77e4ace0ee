"""What the page is told, without a browser."""

from urllib.parse import urlencode

from support import WITH_HTTP, eventually, lines, solve, write_contract
from wirevet.contracts.catalog import Catalog
from wirevet.server.web.feeds import charts
from wirevet.server.web.feeds.views import VIEWS
from wirevet.store.history import Point

GAUGE = """
[thresholds]
limit = 40
[[indicator]]
name = "heat"
representation = "float"
value = "mean(degrees)"
green = "-5 <= value and value < limit"
amber = "value < 2 * limit or value < max(degrees)"
"""


def feed(service, view, **parameters):
    def read():
        answer = service.fetch(f"/feeds/{view}.json?{urlencode(parameters)}").json
        assert not answer["store_problem"]
        return answer["has_past"] and answer

    return eventually(read)


def test_every_feed_reads_either_database(start_service, store_location):
    service = start_service(*WITH_HTTP, "--store", store_location)
    service.post(lines(solve(hMin="0")), source="a", release="1.0")
    [incident] = service.fetch("/v1/incidents?indicator=search_conformance").json["incidents"]
    names = {"source": "a", "indicator": "search_conformance", "incident": incident["id"]}
    names |= {"message": "1", "contract": "solver.complete"}
    shown = {}
    for view in [*VIEWS, "drift"]:
        shown[view] = feed(service, view, name=names.get(view, ""), code="wrong_type")
        assert feed(service, view, name="9" * 30, q="%'\\")["level"] == "red"
    assert shown["overview"]["rejected"] == shown["rejected"]["rejected"] != []
    assert shown["incident"]["rejected"] == shown["source"]["rejected"] != []
    assert shown["message"]["message"]["release"] == "1.0"
    assert shown["contract"]["senders"] == {"1": 1}
    assert [each["release"] for each in shown["indicator"]["chart"]["releases"]] == ["1.0"]


def test_pages_of_one_batch_neither_skip_nor_repeat(shared):
    wrong = [solve(hMax="x"), *(solve(hMin=f"n{n}") for n in range(60))]
    shared.post(lines(*wrong), source="paged", whole_stream=0)
    ids, before = [], ""
    while before is not None:
        answer = feed(shared, "rejected", source="paged", before=before)
        ids += [each["id"] for each in answer["rejected"]]
        before = answer["before"]
    assert len(ids) == len(set(ids)) == 61

    def found(**parameters):
        return [x["id"] for x in feed(shared, "rejected", source="paged", **parameters)["rejected"]]

    assert found(code="wrong_type", path="/metrics/searchHealth/hMax") == ids[-1:]
    assert found(q="N59 hmin") == ids[:1]


def test_a_rejected_row_comes_with_its_header(shared):
    table = b'hindsight_credit;note\n0.1;a\n-1;"b;c"\n'
    shared.post(table, source="table", contract="telemetry.reward")
    [row] = feed(shared, "rejected", source="table")["rejected"]
    cells = feed(shared, "message", name=row["id"])["message"]["cells"]
    assert cells == [["hindsight_credit", "-1"], ["note", "b;c"]]


def test_a_malformed_parameter_is_named(shared):
    for query in ("page=0", "page=x", "seconds=1e9", "before=nan_1", "name=%00"):
        refused = shared.fetch(f"/feeds/sources.json?{query}")
        assert refused.status == 400 and refused.json["error"].startswith(query.split("=")[0])


def test_a_browser_with_a_foreign_host_is_told_what_to_do(shared):
    refused = shared.fetch("/", headers={"Host": "<b>.example", "Accept": "text/html"})
    assert refused.status == 403 and '<main class="host">' in refused.text
    assert "<b>" not in refused.text
    assert refused.headers["Content-Security-Policy"].startswith("default-src 'none'")


def test_thresholds_are_the_constants_that_the_value_is_compared_with(tmp_path):
    indicator = Catalog([write_contract(tmp_path / "oven", GAUGE)])["oven"].indicators[-1]
    assert [tuple(each.values()) for each in charts.thresholds(indicator)] == [
        ("green", ">=", -5),
        ("green", "<", 40),
        ("amber", "<", 80),
    ]


def test_a_week_is_thinned_without_losing_a_short_red_or_an_outage():
    minutes = [n for n in range(7 * 1440) if not 6000 <= n < 6060]
    points = [Point(60 * n, "red" if n == 100 else "green", n % 7, n % 7) for n in minutes]
    before, after = charts.lines(points, 0, 7 * 86400)
    assert len(before + after) < 700 and (6000, "red", 2) in before
    assert (before[-1][0], after[0][0]) == (60 * 5999, 60 * 6060)
