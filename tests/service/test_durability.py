import csv
import io
import json
import resource
from pathlib import Path

import pytest

from support import eventually, figures, lines, run, run_json, run_jsonl, say, solve, write_contract
from wirevet_client import Client, ClientError

VERSIONED = 'detect = "job != null"\n[versioned]\nfield = "v"\nschemas = {{ {} }}\n'


def level_of(client, indicator):
    return client.health()["indicators"].get(indicator, {}).get("level")


def samples(client):
    return client.health()["indicators"]["search_conformance"]["samples"]


def test_after_a_kill_health_is_what_it_was_and_a_retry_counts_once(start_service, store_location):
    first = start_service("--store", store_location)
    with Client(first.address, source="solver") as client:
        client.validate_batch([solve(), solve(hVariance=0), b"{"], batch_id="one")
        with client.stream("llm") as run_:
            run_.send(say())
        before = client.health()
    first.kill()
    with Client(start_service("--store", store_location).address, source="solver") as client:
        assert client.health() == before
        assert client.validate_batch([solve(), solve(hVariance=0), b"{"], batch_id="one").duplicate
        assert samples(client) == 3


def test_each_replica_answers_with_the_health_of_all(start_service, store_location):
    replicas = [start_service("--store", store_location) for _ in range(2)]
    with Client(replicas[0].address) as one, Client(replicas[1].address) as other:
        one.validate_batch([solve()], batch_id="same")
        assert other.validate_batch([solve()], batch_id="same").duplicate
        other.validate(solve(hMin="0"))
        eventually(lambda: one.health() == other.health())
        assert samples(one) == 2
    eventually(lambda: all(each.published()["level"] == "red" for each in replicas))


def refuses_then_recovers(service, client, mend):
    with pytest.raises(ClientError, match="cannot use the store") as refusal:
        for _ in range(200):
            client.validate_batch([b"x" * 100_000], "solver.complete")
    assert refusal.value.retryable
    assert level_of(client, "store_health") == "red"
    assert client.validate(solve(), dry_run=True).status == "accepted"
    mend()
    eventually(lambda: level_of(client, "store_health") is None)
    client.validate(solve())
    assert "store_recovered" in service.log.read_text()
    outage = client.history()["store_health"]
    assert (outage[0]["level"], outage[-1]["display"]) == ("red", "gone")


def test_a_full_disk_is_refused_shown_and_outlived(service):
    def limit(size):
        resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    limit(600_000)
    with Client(service.address) as client:
        refuses_then_recovers(service, client, lambda: limit(resource.RLIM_INFINITY))
        kept = run_jsonl("quarantine", "list", "--store", service.store)
        assert samples(client) == len(kept) + 1


def test_a_lost_database_is_refused_shown_and_outlived(start_service, postgres, request):
    service = start_service("--store", postgres.new_database())
    with Client(service.address) as client:
        client.validate(solve())
        postgres.stop()
        request.addfinalizer(postgres.start)
        refuses_then_recovers(service, client, postgres.start)
        assert samples(client) == 2


def test_nothing_is_acknowledged_into_a_deleted_file(service):
    with Client(service.address) as client:
        client.validate(solve())
        for path in Path(service.store).parent.glob("store.db*"):
            path.unlink()
        eventually(lambda: "store_recovered" in service.log.read_text())
        client.validate(solve(nodesExpanded=7))
        assert (client.health()["level"], level_of(client, "store_health")) == ("amber", "amber")
    assert run_json(
        "query", "SELECT nodesExpanded n FROM solver_complete", "--store", service.store
    ) == [{"n": 7}]


def test_contracts_reload_and_waiting_messages_are_replayed(start_service):
    def write(schemas):
        return write_contract("contracts/jobs", VERSIONED.format(schemas), v={"type": "object"})

    write('1 = "v.schema.json"')
    service = start_service("--contracts", "contracts")
    stored = ("--store", service.store)
    with Client(service.address) as client:
        assert client.validate({"job": "a", "v": 2}).status == "rejected"
        assert "unknown_version at /v" in run("quarantine", "list", *stored).out

        write('1 = "v.schema.json", 2 = "missing.json"')
        eventually(lambda: level_of(client, "contract_reload") == "amber")
        assert "missing.json" in client.health()["indicators"]["contract_reload"]["reason"]
        assert client.validate({"job": "a", "v": 1}).status == "accepted"

        write('1 = "v.schema.json", 2 = "v.schema.json"')
        eventually(lambda: client.contract("jobs").versions == [1, 2])
        forgetful = run("quarantine", "replay", *stored)
        assert (forgetful.returncode, "--contracts" in forgetful.err) == (2, True)
        done = run("quarantine", "replay", *stored, "--contracts", "contracts")
        assert "1 accepted" in done.out
        eventually(lambda: figures(client.health()) == {"jobs_conformance": (1.0, "green")})
        assert run_jsonl("quarantine", "list", *stored) == []

        assert run("forget", "defualt", *stored).returncode == 2
        assert run("forget", "default", *stored).returncode == 0
        eventually(lambda: client.health()["level"] == "unknown")


def test_a_red_does_not_vanish_with_its_contract(start_service):
    write_contract("contracts/jobs", 'detect = "job != null"')
    first = start_service("--contracts", "contracts")
    with Client(first.address) as client:
        client.validate(b"{", "jobs")
        client.validate(solve())
    first.stop()
    with Client(start_service("--store", first.store).address) as client:
        health = client.health()
    assert health["level"] == "amber"
    assert health["indicators"]["contract_missing"]["reason"].endswith(": jobs")


def test_the_doctor_shows_trends_from_a_service_or_a_store(service):
    with Client(service.address) as client:
        client.validate(solve())
        client.history()
        client.validate(solve(hMin="0"))
    done = run("doctor", "--history", "--server", service.address)
    assert "█▅  1.000 green → 0.500 red" in done.out
    asked = run_json("doctor", "--history", "--server", service.address)
    read = run_json("doctor", "--history", "--sink", service.sink, "--store", service.store)
    assert asked["history"] == read["history"]


def test_a_producers_text_stays_text_in_the_stores_commands(service):
    name = "=1+1\x1b[2J'\"|"
    run("send", "--server", service.address, "--source", name, stdin=lines(solve(), b"=2\x1b[2J"))
    sql, stored = "SELECT source, message FROM quarantine", ("--store", service.store)
    for command in (["quarantine", "list"], ["query", sql]):
        shown = run(*command, *stored).out
        assert ("\x1b" in shown, "\\x1b[2J" in shown) == (False, True)
    table = csv.reader(io.StringIO(run("query", sql, *stored, "--format", "csv").out))
    assert list(table)[1] == [f"'{name}", "'=2\x1b[2J"]
    assert json.loads(run("query", sql, *stored, "--format", "json").out)[0]["source"] == name
    assert run("quarantine", "list", *stored, "--format", "raw").stdout == b"=2\x1b[2J\n"


@pytest.mark.parametrize("command", [["quarantine", "list"], ["query"], ["forget", "a"]])
def test_a_missing_store_is_named_and_not_made(command):
    done = run(*command)
    assert (done.returncode, ".wirevet/store.db: there is no such file" in done.err) == (2, True)
    assert not Path(".wirevet").exists()
