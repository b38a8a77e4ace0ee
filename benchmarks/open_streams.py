"""How fast a doctor is answered while 200 agents, each its own source, are streaming."""

import asyncio
import json
import multiprocessing
import statistics
import subprocess
import sys
import time
from typing import Any

import grpc
from processes import WIREVET, running_service

from wirevet_client import Client
from wirevet_client.v1 import validation_pb2 as pb
from wirevet_client.v1.validation_pb2_grpc import ValidationServiceStub

STREAMS = 200
CHUNKS_A_SECOND = 2
SECONDS = 12
CHUNK = json.dumps({"type": "assistant", "content": "word " * 40}).encode() + b"\n"


async def agent(stub: Any, number: int) -> None:
    call = stub.ValidateStream()
    await call.write(pb.ValidateStreamRequest(start=pb.StreamStart(source=f"agent-{number}")))
    await asyncio.sleep(number / STREAMS / CHUNKS_A_SECOND)
    for _ in range(10 * SECONDS * CHUNKS_A_SECOND):
        await call.write(pb.ValidateStreamRequest(data=CHUNK))
        await call.read()
        await asyncio.sleep(1 / CHUNKS_A_SECOND)


def agents(address: str) -> None:
    async def run() -> None:
        async with grpc.aio.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
            await asyncio.gather(
                *(agent(ValidationServiceStub(channel), n) for n in range(STREAMS))
            )

    asyncio.run(run())


def main() -> int:
    with running_service() as address, Client(address) as client:
        load = multiprocessing.get_context("spawn").Process(
            target=agents, args=[address], daemon=True
        )
        load.start()
        time.sleep(3)
        assert len(client.health()["indicators"]["api_connectivity"]["sources"]) == STREAMS
        answers, deadline = [], time.monotonic() + SECONDS
        while (started := time.monotonic()) < deadline:
            client.health()
            answers.append(1000 * (time.monotonic() - started))
            time.sleep(0.1)
        started = time.monotonic()
        subprocess.run([*WIREVET, "doctor", "--server", address], capture_output=True, check=True)
        command = 1000 * (time.monotonic() - started)
        load.terminate()
    print(
        f"{STREAMS} open streams, {STREAMS * CHUNKS_A_SECOND} chunks a second, {len(answers)} calls"
    )
    median, worst = statistics.median(answers), max(answers)
    print(f"GetHealth: median {median:.0f} ms, worst {worst:.0f} ms (target: 100)")
    print(f"the whole doctor command, start-up included: {command:.0f} ms")
    return int(worst >= 100)


if __name__ == "__main__":
    sys.exit(main())
