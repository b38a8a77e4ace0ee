"""How much later a chunk arrives through `wirevet proxy`, and its memory with 200 open streams."""

import asyncio
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time

import aiohttp
from aiohttp import web
from processes import WIREVET, meets, running, running_service

LOADS = {"1 stream": (1, 1000, 0.002), "200 streams": (200, 100, 0.05)}
"""How many streams, the chunks of each, and the seconds between them."""
# About what a coding agent sends: 100 KB of conversation, and 20 KB of tools.
SCHEMA = {"type": "object", "properties": {"path": {"type": "string", "description": "x" * 1000}}}
TOOLS = [{"function": {"name": f"tool{n}", "parameters": SCHEMA}} for n in range(20)]
REQUEST = json.dumps({"stream": True, "tools": TOOLS, "messages": ["word " * 20_000]}).encode()


def chunk(delta: dict, finish: str | None = None) -> bytes:
    choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish}
    head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "model": "m"}
    return (
        f"data: {json.dumps(head | {'choices': [choice], 'sent': time.monotonic()})}\n\n".encode()
    )


async def serve_upstream() -> None:
    async def reply(request: web.Request) -> web.StreamResponse:
        await request.read()
        streams, chunks, pause = LOADS[request.query["load"]]
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        place = await all_open[streams].wait()
        await asyncio.sleep(pause * place / streams)
        for _ in range(chunks):
            await asyncio.sleep(pause)
            await response.write(chunk({"content": " word"}))
        await response.write(chunk({}, "stop") + b"data: [DONE]\n\n")
        return response

    all_open = {streams: asyncio.Barrier(streams) for streams, _, _ in LOADS.values()}
    app = web.Application()
    app.router.add_post("/v1/chat/completions", reply)
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
    print(json.dumps({"grpc": f"127.0.0.1:{runner.addresses[0][1]}"}), flush=True)  # for `running`
    await asyncio.Event().wait()


async def delays_ms(address: str, load: str) -> list[float]:
    async def call() -> list[tuple[float, bytes]]:
        url, key = (
            f"http://{address}/v1/chat/completions",
            {"Authorization": "Bearer key-1234567890"},
        )
        async with session.post(url, params={"load": load}, data=REQUEST, headers=key) as reply:
            return [(time.monotonic(), line) async for line in reply.content if b"{" in line]

    streams, chunks, _ = LOADS[load]
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        replies = await asyncio.gather(*(call() for _ in range(streams)))
    assert all(len(each) == chunks + 1 for each in replies)
    return [1000 * (at - json.loads(line[6:])["sent"]) for each in replies for at, line in each]


def medians(name: str, address: str) -> dict[str, float]:
    found = {}
    for load in LOADS:
        delays = asyncio.run(delays_ms(address, load))
        found[load], slow = statistics.median(delays), statistics.quantiles(delays, n=100)[98]
        print(f"{name:10}{load:13} median {found[load]:.3f} ms, p99 {slow:.3f} ms")
    return found


def through_proxy(upstream: str, direct: dict[str, float], *destination: str) -> bool:
    name = destination[0]
    command = [*WIREVET, "proxy", f"http://{upstream}", "--listen", "127.0.0.1:0", *destination]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as proxy:
        try:
            relayed = medians(name, json.loads(proxy.stdout.readline())["proxy"])
        finally:
            proxy.terminate()
        _, proxy.returncode, used = os.wait4(proxy.pid, 0)
    doctor = [*WIREVET, "doctor", *destination, "--format", "json"]
    health = json.loads(subprocess.run(doctor, capture_output=True).stdout)
    completion = health["indicators"]["stream_completion"]
    assert (completion["value"], completion["samples"]) == (1, 201), completion  # all were vetted
    print(f"{name:10}CPU {used.ru_utime + used.ru_stime:.1f} s")
    mebibytes = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    added = {load: relayed[load] - direct[load] for load in LOADS}
    # No target: with three busy processes, this depends on how many cores there are.
    print(f"{name}: {added['200 streams']:.3f} ms added at 4,000 chunks a second")
    is_quick = meets(f"{name}: ms added to a chunk", added["1 stream"], at_most=1)
    return meets(f"{name}: peak MiB", mebibytes, at_most=150) and is_quick


def main() -> int:
    with (
        tempfile.TemporaryDirectory() as folder,
        running(sys.executable, __file__, "upstream") as upstream,
    ):
        direct = medians("direct", upstream)
        to_sink = through_proxy(upstream, direct, "--sink", f"{folder}/health.md")
        with running_service() as service:
            to_service = through_proxy(upstream, direct, "--server", service)
    return int(not (to_sink and to_service))


if __name__ == "__main__":
    sys.exit(asyncio.run(serve_upstream()) if sys.argv[1:] else main())
