"""How much later a chunk arrives through `wirevet watch` than straight from the agent."""

import json
import statistics
import subprocess
import sys
import tempfile
import time

from processes import WIREVET, running_service

CHUNKS = 2000
AGENT = f"""
import json, time
for _ in range({CHUNKS}):
    time.sleep(0.002)
    part = {{"type": "text", "text": "word " * 40}}
    chunk = {{"type": "assistant", "message": {{"content": [part]}}, "sent": time.monotonic()}}
    print(json.dumps(chunk), flush=True)
"""


def delays_ms(prefix: list[str], folder: str) -> list[float]:
    command = [*prefix, sys.executable, "-c", AGENT]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=folder) as process:
        arrivals = [(time.monotonic(), line) for line in process.stdout]
    assert len(arrivals) == CHUNKS
    return [1000 * (at - json.loads(line)["sent"]) for at, line in arrivals]


def main() -> int:
    with tempfile.TemporaryDirectory() as folder, running_service() as address:
        ways = {
            "direct": [],
            "watch --sink": [*WIREVET, "watch", "--report", "report", "--"],
            "watch --server": [*WIREVET, "watch", "--report", "report", "--server", address, "--"],
        }
        medians = {}
        for name, prefix in ways.items():
            delays = delays_ms(prefix, folder)
            medians[name], slow = statistics.median(delays), statistics.quantiles(delays, n=100)[98]
            print(f"{name:16} median {medians[name]:.3f} ms, p99 {slow:.3f} ms")
    added = max(medians.values()) - medians["direct"]
    print(f"watch adds at most {added:.3f} ms at the median (target: under 1)")
    return int(added >= 1)


if __name__ == "__main__":
    sys.exit(main())
