import random
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from wirevet_client import Client, Stats
from wirevet_client._outbox import MAX_BATCH_BYTES
from wirevet_client.v1 import validation_pb2 as pb
from wirevet_client.v1.validation_pb2_grpc import ValidationServiceStub

REWARD = "telemetry.reward"
GOOD = {"hindsight_credit": 0.125}
BAD = {"hindsight_credit": -1}
PATIENCE = 60


@pytest.fixture
def recorder(mock_service):
    """The address of a service that accepts everything, and the requests that it was sent."""
    requests = []

    def accept(request, context):
        requests.append(request)
        return pb.ValidateResponse(counts={"accepted": len(request.raw_messages)})

    return mock_service(Validate=accept), requests


def recorded_steps(address):
    with Client(address) as client:
        return client.health()["indicators"]["hindsight_credit_rate"]["samples"]


def test_every_message_is_accounted_for(connect, service, caplog):
    verdicts = []
    client = connect(service.address, contract=REWARD, on_verdict=verdicts.append)
    client.post({"type": "pong"}, "solver.complete")
    client.post(object())
    for message in (GOOD, BAD, BAD):
        client.post(message)
    client.post(GOOD, "no.such")

    assert client.flush(PATIENCE)
    assert client.stats == Stats(
        posted=6,
        accepted=1,
        rejected=2,
        ignored=1,
        dropped=2,
        queued=0,
        drop_reasons={"unserialisable": 1, "refused": 1},
    )
    assert [verdict.line for verdict in verdicts] == [4, 5]
    assert caplog.text.count("out_of_range") == 1
    assert "no.such" in caplog.text


def test_batches_keep_their_order_and_limits(recorder):
    address, requests = recorder
    posted = {"small": [b"%d" % n for n in range(1200)], "large": [b"1" * 300_000] * 8}
    with Client(address) as client:
        for contract, messages in posted.items():
            for message in messages:
                client.post(message, contract)
        assert client.flush(PATIENCE)
    for contract, messages in posted.items():
        assert [m for r in requests if r.contract == contract for m in r.raw_messages] == messages
    assert max(len(request.raw_messages) for request in requests) <= 500
    assert max(sum(map(len, request.raw_messages)) for request in requests) <= MAX_BATCH_BYTES
    assert len({request.batch_id for request in requests}) == len(requests)


def test_a_lone_message_is_sent_without_a_flush(service):
    answered = threading.Event()
    with Client(service.address, on_verdict=lambda verdict: answered.set()) as client:
        client.post(BAD, REWARD)
        assert answered.wait(PATIENCE)


def test_a_message_is_sent_as_it_was_when_posted(recorder):
    address, requests = recorder
    message = {"step": 1}
    with Client(address) as client:
        client.post(message)
        message["step"] = 2
    assert requests[0].raw_messages == [b'{"step":1}']


def test_a_batch_whose_reply_is_lost_counts_once(service, mock_service):
    batch_ids = []

    def lose_two_replies(request, context):
        with grpc.insecure_channel(service.address, [("grpc.enable_http_proxy", 0)]) as channel:
            reply = ValidationServiceStub(channel).Validate(request)
        batch_ids.append(request.batch_id)
        if len(batch_ids) <= 2:
            context.abort(grpc.StatusCode.UNAVAILABLE, "lost")
        return reply

    generator_state = random.getstate()
    with Client(mock_service(Validate=lose_two_replies), contract=REWARD) as client:
        client.post(GOOD)
        assert client.flush(PATIENCE)
    assert batch_ids == [batch_ids[0]] * 3
    assert client.stats.accepted == recorded_steps(service.address) == 1
    assert random.getstate() == generator_state


def test_messages_wait_for_a_service_that_restarts(start_service):
    first = start_service()
    with Client(first.address, contract=REWARD) as client:
        client.health()
        first.stop()
        client.post(GOOD)
        assert not client.flush(0.1)
        start_service("--listen", first.address)
        assert client.flush(PATIENCE)
    assert client.stats.accepted == recorded_steps(first.address) == 1


@pytest.mark.parametrize("limit", [{"max_queued_messages": 10}, {"max_queued_bytes": 20}])
def test_the_queue_is_bounded_and_drops_are_told(connect, dead_address, caplog, limit):
    client = connect(dead_address, **limit)
    for _ in range(100):
        client.post(b"{}")
    assert (client.stats.queued, client.stats.dropped) == (10, 90)
    assert caplog.text.count("queue_full") == 1

    client.close(0.05)
    assert "100 dropped" in caplog.text
    client.post(b"{}")
    assert client.stats.queued == 0
    assert client.stats.drop_reasons == {"queue_full": 90, "undelivered": 10, "closed": 1}


def test_a_queued_message_holds_little_more_than_its_bytes(connect, dead_address):
    client = connect(dead_address)
    tracemalloc.start()
    try:
        for _ in range(1000):
            client.post(GOOD)
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert client.stats.queued == 1000
    assert held < 1000 * 1024


def test_posting_never_raises(dead_address):
    circular = []
    circular.append(circular)
    with Client(dead_address) as client:
        client.post(circular)
        client.post({1, 2})
        client.post(GOOD, ["not", "a", "name"])
        client.post(bytes(64 * 1024 * 1024))
    assert client.stats.drop_reasons == {"unserialisable": 2, "refused": 1, "too_large": 1}


def test_a_failing_callback_is_logged_and_stops_nothing(service, caplog):
    with Client(service.address, contract=REWARD, on_verdict=lambda verdict: 1 / 0) as client:
        for _ in range(2):
            client.post(BAD)
            assert client.flush(PATIENCE)
    assert client.stats.rejected == 2
    assert "ZeroDivisionError" in caplog.text


def test_traffic_that_is_all_ignored_does_not_pass_in_silence(service, caplog):
    with Client(service.address, contract="solver.complete") as client:
        client.post({"type": "pong"})
    assert "0 were accepted, 0 rejected, 1 ignored" in caplog.text


def test_a_message_that_no_contract_recognises_is_logged(service, caplog):
    with Client(service.address) as client:
        client.post({"colour": "blue"})
    assert "no_contract" in caplog.text


def test_the_counts_add_up_while_threads_post(recorder):
    def produce(client):
        for _ in range(2000):
            client.post(b"{}")
            stats = client.stats
            assert stats.posted == stats.accepted + stats.dropped + stats.queued

    address, requests = recorder
    with Client(address, max_queued_messages=700) as client, ThreadPoolExecutor() as pool:
        list(pool.map(produce, [client] * 4))
        assert client.flush(PATIENCE)
    assert client.stats.posted == 8000
    assert client.stats.accepted == sum(len(request.raw_messages) for request in requests)


def run_producer(address, body):
    script = f"from wirevet_client import Client\nclient = Client({address!r})\n{body}"
    subprocess.run([sys.executable, "-c", script], check=True, timeout=PATIENCE)


def test_exit_flushes_a_client_that_was_never_closed(recorder):
    address, requests = recorder
    run_producer(address, "client.post(b'1'); del client")
    assert [request.raw_messages for request in requests] == [[b"1"]]


FORKING_PRODUCER = """
import multiprocessing
client.post(b"before")
if {connected}:
    client.flush()
child = multiprocessing.get_context("fork").Process(target=client.post, args=[b"child"])
child.start()
child.join()
client.post(b"after")
raise SystemExit(child.exitcode)
"""


@pytest.mark.parametrize("connected", [False, True])
def test_parent_and_forked_child_each_send_their_own_messages(recorder, connected):
    address, requests = recorder
    run_producer(address, FORKING_PRODUCER.format(connected=connected))
    sent = sorted(message for request in requests for message in request.raw_messages)
    assert sent == [b"after", b"before", b"child"]
