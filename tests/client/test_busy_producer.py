"""A producer that holds the GIL, or its event loop, for longer than the client's timeout."""

import asyncio
import ctypes
import threading

import pytest

from wirevet_client import AsyncClient, Client
from wirevet_client.v1 import validation_pb2 as pb

TIMEOUT = 1.0


def compute():
    """As a solver's C extension does, but without using the processor."""
    ctypes.PyDLL(None).usleep(int(1.5 * TIMEOUT * 1e6))


def test_a_stream_that_is_waiting_outlasts_another_threads_computation(mock_service):
    def validate_stream(requests, context):
        *_, last = requests
        compute()
        threading.Event().wait(0.1)  # so that the waiting producer runs before the reply is there
        yield pb.ValidateStreamResponse(stream={}, acknowledged_bytes=last.end.total_bytes)

    address = mock_service(ValidateStream=validate_stream)
    with Client(address, timeout=TIMEOUT) as client, client.stream() as stream:
        stream.send({})
        assert stream.end().stream is not None


@pytest.mark.parametrize("turns", [1, 3])
def test_a_call_in_flight_outlasts_a_blocked_event_loop(service, turns):
    async def main():
        async with AsyncClient(service.address, timeout=TIMEOUT) as client:
            call = asyncio.create_task(client.validate({"hindsight_credit": 0.1}))
            for _ in range(turns):
                await asyncio.sleep(0)
            compute()
            assert await call
            return await client.health()

    assert asyncio.run(main())["indicators"]["reward_conformance"]["samples"] == 1
