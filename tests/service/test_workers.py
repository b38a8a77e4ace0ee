"""Heavy messages are checked in worker processes, with the results that `check` gives."""

import io
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from support import WITH_HTTP, Service, codes, eventually, lines, run, say, solve, write_contract
from wirevet.contracts.catalog import Catalog
from wirevet.contracts.loading.bundled import bundled
from wirevet.engine.options import Options
from wirevet.engine.session import Session
from wirevet.model.ending import Ending
from wirevet.model.records import PendingRecords
from wirevet.model.summary import Summary, SummaryUpdate
from wirevet.server.workers import SessionPickler
from wirevet.store.retention import Retention
from wirevet.store.rows import Rows, serialise_values
from wirevet_client import Client, ClientError

CONTRACT = """schema = "v1.schema.json"
[[rule]]
code = "shrinks"
severity = "warning"
when = "len(items) < len(prev.items)"
message = "fewer than {len(prev.items)}"
"""
SCHEMA = {"properties": {"items": {"type": "array", "items": {"type": "integer"}}}}
HEAVY = {"items": list(range(5000))}
HUGE = {"items": list(range(100_000))}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workers")
    contract = write_contract(folder / "contracts" / "lists", CONTRACT, v1=SCHEMA)
    service = Service(folder, *WITH_HTTP, "--contracts", contract)
    service.contract = contract
    yield service
    service.kill()
    assert "Traceback" not in service.log.read_text()


def workers(service):
    return psutil.Process(service.process.pid).children()


def test_a_session_of_any_built_in_contract_survives_being_handed_back():
    catalog, options = Catalog(), Options(all_verdicts=True, keeps=True)
    examples = [x for x in bundled("schemas").glob("*/examples/**/*") if x.is_file()]
    inputs = [x.read_bytes() for x in examples if x.suffix != ".toml"]
    inputs += [lines(say(), solve()), b"data: " + lines(say()) + b"\n"]
    inputs += [b"hindsight_credit;epoch\n" + b"0,5;1\n" * 40 + b"1.500;2\n" * 40, b"a,b\n" * 50]
    selector = catalog.choose(None)
    pickler = SessionPickler(selector)

    def results(data, hand_back):
        session, verdicts = Session(selector, options), []
        for start in range(0, len(data), size := len(data) // 4 + 1):
            verdicts += session.feed(data[start : start + size], 1.0)
            if hand_back:
                session = pickler.load(io.BytesIO(pickler.dumps(session, if_small=False)))
        return verdicts, session.finish(Ending(), 2.0), session.take_updates()

    for data in inputs:
        assert results(data, True) == results(data, False)


@pytest.mark.parametrize("last_line_end", [b"\n", b""])
def test_heavy_and_light_messages_mix_as_under_check(shared, last_line_end):
    bad = {"items": [*range(5000), "x"]}
    data = lines({"items": [1]}, HEAVY, {"items": []}, bad, HUGE, {"items": [1]}, HUGE, HEAVY)
    Path("in.jsonl").write_bytes(data[:-1] + last_line_end)
    how = ("in.jsonl", "--contract", "lists", "--format", "jsonl")
    local = run("check", *how, "--contracts", shared.contract)
    assert local.out.count('"shrinks"') == 3 and "/items/5000" in local.out
    assert run("send", *how, "--server", shared.address).out == local.out
    eventually(lambda: not workers(shared))


@pytest.mark.parametrize("first", [lines(HUGE), lines(HUGE)[:-9] + b"\n"], ids=["whole", "cut"])
def test_a_huge_first_line_tells_the_layout_as_under_check(shared, first):
    Path("in.jsonl").write_bytes(first + lines({"items": [1]}, {"items": ["x"]}))
    how = ("in.jsonl", "--contract", "lists", "--format", "jsonl")
    local = run("check", *how, "--contracts", shared.contract)
    assert "/items/0" in local.out
    assert run("send", *how, "--server", shared.address).out == local.out


def test_a_large_value_is_stored_from_a_worker_as_any_other():
    records = PendingRecords(rows=[(1, 1, ["a", {"password": "p" * 20}], "text", None, 2.5)])

    def stored():
        rows = Rows("source", 0)
        rows.add([SummaryUpdate("lists", Summary(), records=records)], Retention(60, 10**6))
        return rows.inserts

    records.counts.accepted = 1
    before = stored()
    serialise_values(records)
    assert type(records.rows[0][2]) is str
    assert stored() == before and b"[masked]" in before[0][1][-1]


@pytest.mark.parametrize("whole_stream", [False, True])
def test_a_heavy_batch_is_recorded_once(shared, whole_stream):
    source, messages = f"batch-{whole_stream}", [HUGE, {"items": ["x"]}, HEAVY]
    with Client(shared.address, source=source, contract="lists") as client:
        results = [
            client.validate_batch(messages, batch_id="b", whole_stream=whole_stream)
            for _ in range(2)
        ]
        levels = client.health()["indicators"]["lists_conformance"]["sources"]
    assert [(x.counts.accepted, x.duplicate) for x in results] == [(2, False), (2, True)]
    assert levels[source]["value"] == pytest.approx(2 / 3)


def resident_worker(service, client):
    """A stream that remembers a huge message stays in its worker."""
    stream = client.stream("lists")
    stream.send(HUGE)
    (worker,) = eventually(lambda: workers(service))
    eventually(lambda: "lists_conformance" in client.health()["indicators"])
    return stream, worker


def test_a_stuck_worker_delays_nobody_and_a_dead_one_is_not_green(start_service):
    contract = write_contract("lists", CONTRACT, v1=SCHEMA)
    service = start_service(*WITH_HTTP, "--contracts", contract)
    with Client(service.address, source="noisy") as noisy, Client(service.address) as quiet:
        stream, worker = resident_worker(service, noisy)
        worker.suspend()
        stream.send(HUGE)
        with ThreadPoolExecutor(1) as thread:
            ending = thread.submit(stream.end)
            assert quiet.validate(solve()) and quiet.validate(HEAVY, "lists")
            assert service.fetch("/healthz").status == 200
            worker.kill()
            with pytest.raises(ClientError, match="has died"):
                ending.result()
        assert quiet.health()["indicators"]["worker_health"]["level"] == "amber"
        assert quiet.validate(HEAVY, "lists")


def test_workers_follow_the_contracts_in_force_and_end_with_the_service(start_service):
    contract = write_contract("lists", CONTRACT, v1=SCHEMA)
    service = start_service("--contracts", contract)
    (contract / "v1.schema.json").write_text("{")
    with Client(service.address) as client:
        eventually(lambda: "contract_reload" in client.health()["indicators"])
        bad = json.dumps({"items": [*range(5000), "x"]}).encode()
        assert codes(client.validate(bad, "lists", dry_run=True)) == ["wrong_type"]
        eventually(lambda: not workers(service))
        _, worker = resident_worker(service, client)
        service.kill()
    eventually(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
