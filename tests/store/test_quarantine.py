import base64

import pytest

from store_samples import NOW, batch, health, samples, stream
from support import figures, lines, run, solve, write_contract
from wirevet.contracts.catalog import Catalog
from wirevet.store import browsing
from wirevet.store.quarantine import Filter, quarantined
from wirevet.store.replay import replay
from wirevet.store.views import Views

SCHEMA = {"properties": {"job": {"type": "string"}, "seconds": {"type": "number"}}}
RULES = """
[values]
seconds = {}
[[rule]]
code = "repeated_job"
severity = "error"
rejects = true
when = "repeated(job)"
message = "again"
"""


def jobs(*versions):
    schemas = ", ".join(f'{each} = "v.schema.json"' for each in versions)
    toml = f'detect = "job != null"\n[versioned]\nfield = "v"\nschemas = {{ {schemas} }}\n{RULES}'
    return Catalog([write_contract(f"upto{versions[-1]}/jobs", toml, v=SCHEMA)])


def job(name, version, seconds=1.5):
    return {"job": name, "v": version, "seconds": seconds}


def replayed(store, catalog, *, dry_run=False, **wanted):
    outcomes = replay(store, catalog, Filter(**wanted), dry_run=dry_run)
    return [None if verdict is None else verdict.status for _, verdict in outcomes]


def test_a_rejected_message_is_kept_byte_for_byte(open_store, catalog):
    store, raw = open_store(), b' {"type": \xff\0 "cut\r'
    store.record([batch(catalog, solve(), raw, solve(hMin="0"))])
    first, second = quarantined(store.database, Filter())
    assert (first.body, first.codes) == (raw, ["invalid_json"])
    assert base64.b64decode(first.to_dict()["message_base64"]) == raw
    assert second.to_dict()["message"].encode() + b"\n" == lines(solve(hMin="0"))
    assert list(quarantined(store.database, Filter(code="wrong_type"))) == [second]


def test_a_key_is_the_one_thing_that_is_not_kept(open_store, catalog):
    store = open_store()
    store.record([batch(catalog, b"refused sk-" + b"a1" * 12, contract="llm.codex")])
    [message] = quarantined(store.database, Filter())
    assert (message.body, message.to_dict()["masked"]) == (b"refused [masked]", True)


def test_long_lists_come_whole_in_either_order(open_store, catalog):
    store, bodies = open_store(), [b"x%d" % number for number in range(450)]
    store.record([batch(catalog, *bodies)])
    assert [each.body for each in quarantined(store.database, Filter())] == bodies
    assert [e.body for e in quarantined(store.database, Filter(), newest_first=True)] == bodies[
        ::-1
    ]


def test_waiting_messages_count_once_when_their_version_arrives(open_store):
    old, new = jobs(1), jobs(1, 2)
    service, command = open_store(contracts=old), open_store(contracts=new)
    service.record([batch(old, job("a", 1), job("b", 2, 7), job("c", 2, "x"), job("d", 3))])
    assert replayed(command, old) == ["rejected"] * 3
    assert replayed(command, new, dry_run=True) == ["accepted", "rejected", "rejected"]
    assert figures(health(service))["jobs_conformance"] == (0.25, "red")

    assert replayed(command, new) == ["accepted", "rejected", "rejected"]
    assert replayed(command, new) == ["rejected", "rejected"]
    assert figures(health(service))["jobs_conformance"] == (0.5, "red")
    assert samples(service, "jobs_conformance") == 4
    assert browsing.traffic(service.database, 0)["a"] == {
        "accepted": 2,
        "rejected": 2,
        "ignored": 0,
    }
    left = [each.codes for each in quarantined(service.database, Filter())]
    assert left == [["wrong_type"], ["unknown_version"]]
    rows = Views(service.database, new).query("SELECT version, seconds FROM jobs")[1]
    assert list(rows) == [(1, 1.5), (2, 7)]


def test_of_two_replays_at_once_one_counts(open_store, monkeypatch):
    old, new = jobs(1), jobs(1, 2)
    one, other = open_store(contracts=new), open_store(contracts=new)
    one.record([batch(old, job("a", 2))])
    changing = one.changing

    def overtaken():
        assert replayed(other, new) == ["accepted"]
        return changing()

    monkeypatch.setattr(one, "changing", overtaken)
    assert replayed(one, new) == []
    assert samples(one, "jobs_conformance") == 1


def test_a_message_from_before_the_window_leaves_health_alone(open_store):
    old, new = jobs(1), jobs(1, 2)
    store = open_store(contracts=new)
    store.record([batch(old, job("a", 2), at=NOW - 3600), batch(old, job("b", 1))])
    assert replayed(store, new) == ["accepted"]
    assert samples(store, "jobs_conformance") == 1


def test_what_only_its_stream_could_reject_is_not_let_through(open_store):
    catalog = jobs(1)
    store = open_store(contracts=catalog)
    store.record([stream(catalog, lines(job("a", 1), job("a", 1)))])
    assert replayed(store, catalog) == [None]


@pytest.mark.parametrize(("cell", "seconds"), [("2,5", 2.5), ("1.234", 1234)])
def test_a_row_is_read_again_as_its_table_was(cell, seconds, open_store):
    old, new = jobs(1), jobs(1, 2)
    store = open_store(contracts=new)
    store.record([stream(old, f"Job;V;Seconds\na;1;0,5\nb;2;{cell}\n".encode())])
    assert replayed(store, new) == ["accepted"]
    rows = Views(store.database, new).query("SELECT line, seconds FROM jobs")[1]
    assert list(rows) == [(2, 0.5), (3, seconds)]


def test_a_mistyped_source_is_no_all_clear(open_store, catalog, store_location):
    open_store().record([batch(catalog, solve(hMin="0"), source="solver-1")])
    for typed, hint in (("solvr-1", 'did you mean "solver-1"?'), ("s*", 'some of "solver-1"')):
        assert hint in run("quarantine", "list", "--store", store_location, "--source", typed).err
