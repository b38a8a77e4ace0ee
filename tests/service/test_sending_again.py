"""A stream that broke off, and is sent again under its id, counts once."""

import random
import subprocess
from pathlib import Path

import pytest

from support import ABSENT, WIREVET, WITH_HTTP, Service, eventually, lines, run, say, solve
from wirevet.store import browsing
from wirevet.store.opening import open_database
from wirevet.store.quarantine import Filter, quarantined
from wirevet_client import Client, ClientError

SOLVES = lines(*(solve(nodesExpanded=n, hMin=0 if n % 10 else ABSENT) for n in range(1, 101)))
INPUTS = {
    "lines": SOLVES,
    "array": b"[\n" + SOLVES.replace(b"\n", b",\n")[:-2] + b"]",
    "table": b"hindsight_credit,scaffold_count\n" + b"0.1,2\n0.05,1\n-1,2\n" * 40,
    "agent": lines(*[say()] * 30, b"{junk", *[say()] * 30),
}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    service = Service(tmp_path_factory.mktemp("service"), *WITH_HTTP)
    yield service
    service.kill()


def held(service, source):
    """A source's counts, its rejected messages, and its readings."""
    database = open_database(service.store)
    counts = browsing.traffic(database, 0).get(source)
    rejected = [each.body for each in quarantined(database, Filter(source))]
    database.close()
    with Client(service.address) as client:
        indicators = client.health()["indicators"].items()
    readings = {name: each["sources"].get(source) for name, each in indicators}
    return counts, rejected, {name: each for name, each in readings.items() if each}


def send(service, source, data, *, cut_off=False, step=10**6, **settings):
    with Client(service.address, source=source) as client, client.stream(**settings) as stream:
        for start in range(0, len(data), step):
            stream.write(data[start : start + step])
        return stream.end(cut_off=cut_off)


@pytest.mark.parametrize("name", INPUTS)
def test_a_stream_counts_once_wherever_it_broke_off(name, service):
    chance, data = random.Random(name), INPUTS[name]
    whole = send(service, name, data, replay=True)
    for trial in range(4):
        source, settings = f"{name}{trial}", {"stream_id": "run", "replay": True}
        for _ in range(chance.randint(1, 3)):
            send(service, source, data[: chance.randrange(len(data))], cut_off=True, **settings)
        for is_repeat in (False, True):
            result = send(service, source, data, step=chance.choice([50, 10**6]), **settings)
            assert (result.verdicts, result.duplicate) == (whole.verdicts, is_repeat)
            assert held(service, source) == held(service, name)


def test_a_break_counts_until_the_stream_is_sent_again_to_any_replica(
    start_service, store_location
):
    one, other = (start_service("--store", store_location) for _ in range(2))
    send(one, "a", SOLVES[: SOLVES.index(b"\n") + 20], cut_off=True, stream_id="run")
    assert held(other, "a")[2]["search_conformance"] == {"value": 0.5, "level": "red"}
    send(other, "a", SOLVES, stream_id="run")
    for replica in (one, other):
        assert held(replica, "a")[2]["search_conformance"]["value"] == 0.9


def test_an_attempt_that_was_overtaken_records_no_more(service):
    with Client(service.address, source="twice") as client:
        first = client.stream(stream_id="run")
        first.write(SOLVES[:5000])
        eventually(lambda: held(service, "twice")[0])
        send(service, "twice", SOLVES[:9000], cut_off=True, stream_id="run")
        with pytest.raises(ClientError, match="taken over"), first:
            first.write(SOLVES[5000:])
    send(service, "twice", SOLVES, stream_id="run")
    assert held(service, "twice")[0] == {"accepted": 90, "rejected": 10, "ignored": 0}


@pytest.mark.parametrize("other", [SOLVES.upper(), SOLVES[:99], SOLVES * 2], ids=len)
def test_other_data_under_the_same_id_is_refused(other, service):
    first = service.post(SOLVES, source="reused", stream_id="run")
    before = held(service, "reused")
    assert (
        first.status,
        service.post(SOLVES, source="reused", stream_id="run").json["duplicate"],
    ) == (200, True)
    refusal = service.post(other, source="reused", stream_id="run")
    assert (refusal.status, "other data" in refusal.text) == (400, True)
    assert held(service, "reused") == before


def test_an_upload_that_broke_off_can_be_sent_again(service):
    connection = service.connection()
    headers = {"Content-Length": str(len(SOLVES))}
    connection.request("POST", "/v1/validate?source=web&stream_id=run", SOLVES[:9000], headers)
    eventually(lambda: held(service, "web")[0])
    connection.close()
    assert service.post(SOLVES, source="web", stream_id="run").json["duplicate"] is False
    assert held(service, "web")[0] == {"accepted": 90, "rejected": 10, "ignored": 0}


def test_send_goes_on_where_it_broke_off_and_then_counts_anew(start_service):
    Path("first").write_bytes(SOLVES)
    Path("second").write_bytes(SOLVES * 50)
    slow = start_service("--max-rate", 500)

    def total(service):
        return sum((held(service, "default")[0] or {}).values())

    command = [*WIREVET, "send", "first", "second", "--server", slow.address]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as sender:
        eventually(lambda: total(slow) > 100)
        slow.kill()
        assert sender.wait(30) == 2
    service = start_service("--store", slow.store)
    assert 100 < total(service) < 5100
    again = run("send", "first", "second", "--server", service.address)
    assert (total(service), "first was recorded before" in again.err) == (5100, True)
    run("send", "first", "second", "--server", service.address)
    assert total(service) == 10_200


def test_a_group_state_that_is_not_one_is_refused(service):
    for state in (b"junk", b'{"$": "mapping", "items": [["a", 1]]}'):
        with pytest.raises(ClientError, match="group_state"):
            send(service, "a", SOLVES, group="g", group_state=state)
