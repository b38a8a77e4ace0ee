import asyncio
import json
import queue
import threading

import pytest

from wirevet_client import AsyncClient, ClientError, Counts
from wirevet_client._stream_state import MAX_DATA_BYTES
from wirevet_client.v1 import validation_pb2 as pb

AGENT = "llm.mind-gemini"
TEXT = {"type": "assistant", "message": {"content": [{"type": "text", "text": "déjà vu"}]}}
LINE = json.dumps(TEXT, ensure_ascii=False).encode() + b"\n"
BAD_REWARD = b'{"hindsight_credit": -1}\n'


@pytest.fixture
def recorder(mock_service):
    """The address of a service that takes any run, and the steps that it was sent."""
    steps = []

    def record(requests, context):
        steps.extend(requests)
        yield pb.ValidateStreamResponse(stream={}, acknowledged_bytes=steps[-1].end.total_bytes)

    return mock_service(ValidateStream=record), steps


def test_leaving_the_block_ends_the_run(connect, service):
    with connect(service.address).stream(AGENT, all_verdicts=True) as stream:
        stream.send(TEXT)
        for byte in LINE:
            stream.write(bytes([byte]))
    assert stream.result.counts == stream.result.stream.counts == Counts(accepted=2)
    assert [verdict.line for verdict in stream.result.verdicts] == [1, 2]
    assert stream.result.health["indicators"]["stream_completion"]["value"] == 1


def test_an_exception_cuts_the_run_off(connect, service):
    client = connect(service.address)
    with pytest.raises(ZeroDivisionError), client.stream(AGENT) as stream:
        stream.send(TEXT)
        raise ZeroDivisionError
    updates = client.watch_health()
    completion = None
    while completion is None:
        completion = next(updates)["indicators"].get("stream_completion", {}).get("value")
    assert completion == 0
    with pytest.raises(RuntimeError, match="no result"):
        _ = stream.result


def test_a_flood_of_verdicts_is_handed_over_and_not_kept(connect, service):
    lines = []
    padded = BAD_REWARD[:-1] + b" " * 200 + b"\n"
    client = connect(service.address, contract="telemetry.reward")
    with client.stream(on_verdict=lambda verdict: lines.append(verdict.line)) as stream:
        stream.write(padded * 20_000)
    assert lines == list(range(1, 20_001))
    assert (stream.result.counts.rejected, stream.result.verdicts) == (20_000, [])


def test_verdicts_arrive_while_the_run_is_open(connect, service):
    verdicts = queue.Queue()
    with connect(service.address).stream("telemetry.reward", on_verdict=verdicts.put) as stream:
        stream.write(BAD_REWARD)
        assert verdicts.get(timeout=30).status == "rejected"


def test_an_error_in_the_callback_reaches_the_producer(connect, service):
    def fail(verdict):
        raise BrokenPipeError

    client = connect(service.address, contract="telemetry.reward")
    with pytest.raises(BrokenPipeError), client.stream(on_verdict=fail) as stream:
        stream.write(BAD_REWARD)
    with pytest.raises(BrokenPipeError), client.stream(on_verdict=fail) as stream:
        while True:
            stream.write(BAD_REWARD * 100)


def test_an_unknown_contract_fails_the_stream(connect, service):
    with pytest.raises(ClientError) as raised, connect(service.address).stream("no.such") as stream:
        while True:
            stream.write(LINE * 1000)
    assert raised.value.code == "NOT_FOUND"


def test_the_service_gets_the_settings_the_bytes_and_the_ending(connect, recorder):
    address, steps = recorder
    data = bytes(range(256)) * 12_000
    with connect(address, source="me").stream("c", replay=True, dry_run=True) as stream:
        stream.write(data)
        result = stream.end(exit_code=0, stderr_tail=b"x" * 20_000 + b"oops", duration_seconds=2)
    start, *pieces, end = steps
    assert start.start == pb.StreamStart(contract="c", source="me", replay=True, dry_run=True)
    assert b"".join(piece.data for piece in pieces) == data
    assert max(len(piece.data) for piece in pieces) == MAX_DATA_BYTES
    assert end.end == pb.StreamEnd(
        exit_code=0, stderr_tail=b"x" * 16_380 + b"oops", total_bytes=len(data), duration_seconds=2
    )
    assert stream.result is result


def test_nothing_can_follow_the_end(connect, recorder):
    with connect(recorder[0]).stream() as stream:
        stream.end()
        with pytest.raises(ClientError, match="is closed"):
            stream.write(LINE)


def test_an_idle_producer_has_no_deadline(connect, recorder):
    with connect(recorder[0], timeout=1).stream() as stream:
        threading.Event().wait(1.2)
        stream.write(LINE)
    assert recorder[1][-1].end.total_bytes == len(LINE)


@pytest.mark.parametrize("address_fixture", ["dead_address", "frozen_address"])
def test_an_absent_service_is_an_error_and_no_hang(connect, request, address_fixture):
    address = request.getfixturevalue(address_fixture)
    with pytest.raises(ClientError, match=address), connect(address, timeout=0.2).stream() as run:
        run.write(LINE)


def test_a_service_that_stops_reading_holds_the_writer_back_then_fails(connect, mock_service):
    def never_read(requests, context):
        over = threading.Event()
        if context.add_callback(over.set):
            over.wait()
        yield from ()

    client = connect(mock_service(ValidateStream=never_read), timeout=0.3)
    with pytest.raises(ClientError, match="did not answer"), client.stream() as stream:
        stream.write(b" " * 64_000_000)
        pytest.fail("the whole write was buffered")


def test_a_cancelled_task_sends_no_ending(mock_service):
    steps = queue.Queue()

    def record(requests, context):
        context.add_callback(lambda: steps.put("over"))
        for request in requests:
            steps.put(request.WhichOneof("step"))
        yield from ()

    async def produce(client):
        async with client.stream() as stream:
            await stream.write(LINE)
            await asyncio.Event().wait()

    async def cancel_midway():
        async with AsyncClient(mock_service(ValidateStream=record)) as client:
            producer = asyncio.create_task(produce(client))
            for step in ("start", "data"):
                assert await asyncio.to_thread(steps.get, timeout=30) == step
            producer.cancel()
            with pytest.raises(asyncio.CancelledError):
                await producer

    asyncio.run(cancel_midway())
    assert steps.get(timeout=30) == "over"


def test_a_call_that_ends_without_a_verdict_is_no_success(connect, mock_service):
    address = mock_service(ValidateStream=lambda requests, context: iter([]))
    with pytest.raises(ClientError, match="ended the call early"), connect(address).stream():
        pass
