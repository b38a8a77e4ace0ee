import queue
from concurrent.futures import ThreadPoolExecutor, wait

import grpc
import pytest

from support import WITH_HTTP, eventually, lines, solve
from wirevet.server import limits
from wirevet_client.v1 import validation_pb2 as pb
from wirevet_client.v1.validation_pb2_grpc import ValidationServiceStub

MESSAGE = lines(solve())


def wait_asked_for(call):
    with pytest.raises(grpc.RpcError) as refusal:
        call()
    assert refusal.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
    return int(dict(refusal.value.trailing_metadata()).get("retry-after-ms", 0))


def test_the_rate_is_each_callers_own_and_says_how_long_to_wait(start_service, connect):
    service = start_service(*WITH_HTTP, "--max-rate", 1)
    stub = ValidationServiceStub(connect(service))

    def send(source, count):
        return stub.Validate(pb.ValidateRequest(source=source, raw_messages=[MESSAGE] * count))

    assert send("flood", 1000).counts.accepted == 1000
    assert 900_000 < wait_asked_for(lambda: send("flood", 1)) < 1_000_000
    refused = service.post(MESSAGE, source="flood")
    assert refused.status == 429 and 900 < int(refused.headers["Retry-After"]) < 1000
    assert service.post(MESSAGE * 100, source="upload").status == 200
    assert wait_asked_for(lambda: send("upload", 1))
    assert not wait_asked_for(lambda: send("oversized", 10_001))
    assert 'refusals_total{reason="RESOURCE_EXHAUSTED"} 4' in service.fetch("/metrics").text

    stream = stub.ValidateStream(iter([pb.ValidateStreamRequest(data=MESSAGE * 500)] * 2))
    assert next(stream).counts.accepted == 500
    with ThreadPoolExecutor() as thread:  # an open stream is neither answered nor refused, yet
        is_held = wait([thread.submit(next, stream)], 0.3).not_done
        stream.cancel()
    assert is_held


def test_the_rate_recovers_and_forgets_idle_callers(monkeypatch):
    now = 100.0
    monkeypatch.setattr(limits.time, "monotonic", lambda: now)
    rate = limits.Rate(10)
    rate.charge("busy", 10)
    assert rate.wait("busy") == 0
    rate.charge("busy", 200_000)
    assert rate.wait("busy") == 20_000
    for caller in range(10_000):
        rate.charge(caller, 1)
        now += 1
    assert rate.wait("busy") == 10_000 and len(rate._paid_at) < 2000


def test_open_streams_are_limited_and_their_places_come_back(start_service, connect):
    service = start_service(*WITH_HTTP, "--max-streams", 1)
    stub, steps = ValidationServiceStub(connect(service)), queue.Queue()
    silent = stub.ValidateStream(iter(steps.get, None))
    watch = stub.WatchHealth(pb.WatchHealthRequest())
    next(watch)
    eventually(lambda: "wirevet_open_streams 1" in service.fetch("/metrics").text)
    assert wait_asked_for(lambda: next(stub.ValidateStream(iter([]))))
    assert wait_asked_for(lambda: next(stub.WatchHealth(pb.WatchHealthRequest())))
    assert service.post(MESSAGE).status == 429
    assert stub.Validate(pb.ValidateRequest(raw_messages=[MESSAGE])).counts.accepted == 1
    silent.cancel()
    steps.put(None)
    eventually(lambda: service.post(MESSAGE).status == 200)
