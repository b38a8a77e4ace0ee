import json
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from wirevet_client import Client

EXAMPLES = Path(__file__).parents[2] / "clients" / "examples"
CONTRACTS = {
    "crafting_solver": "solver.complete",
    "replay_agent": "llm.mind-gemini",
    "reward_emitter": "telemetry.reward",
}


def run(name, *args, check=True):
    command = [sys.executable, EXAMPLES / f"{name}.py", *args]
    return subprocess.run(command, capture_output=True, text=True, check=check, timeout=60)


def indicators(service):
    with Client(service.address) as client:
        return client.health()["indicators"]


def test_wood_is_healthy_and_iron_is_degenerate(service):
    wood, iron, finding = run("crafting_solver", "--server", service.address).stdout.splitlines()
    assert re.fullmatch(r"wooden_pickaxe: a plan of 9 steps after \d+ nodes, accepted", wood)
    assert iron == "iron_pickaxe: no plan after 5,000 nodes, accepted"
    assert "heuristic_not_discriminating" in finding
    sources = indicators(service)["search_health"]["sources"]
    assert sources == {"crafting-solver": {"value": 0.5, "level": "amber"}}


def test_the_agent_loses_one_chunk_and_nothing_else(service):
    output = run("replay_agent", "--server", service.address).stdout
    assert output.startswith("12 chunks: 11 accepted, 1 rejected\n")
    assert re.findall(r"(?:warning|error) (\w+):", output) == ["stream_chunk_truncated"]
    health = indicators(service)
    assert health["stream_validity"]["source"] == "replay-agent"
    assert health["stream_validity"]["value"] == pytest.approx(11 / 12)
    assert health["stream_completion"]["value"] == 1


def test_the_last_reward_carries_credit(service):
    last = json.loads(run("reward_emitter").stdout.splitlines()[-1])
    assert "0 rejected, 0 dropped" in run("reward_emitter", "--server", service.address).stdout
    credit = indicators(service)["hindsight_credit"]
    assert credit["source"] == "reward-emitter"
    assert credit["value"] == last["hindsight_credit"] > 0
    assert f"({last['scaffold_count']}x, " in credit["display"]


@pytest.mark.parametrize(("name", "contract"), CONTRACTS.items())
def test_without_a_server_the_output_is_detected_as_its_contract(service, name, contract):
    with Client(service.address) as client, client.stream(dry_run=True) as stream:
        stream.write(run(name).stdout.encode())
    assert stream.result.stream.contract == contract
    assert stream.result.counts.rejected == (1 if name == "replay_agent" else 0)
    assert stream.result.counts.ignored == 0


@pytest.mark.parametrize("name", CONTRACTS)
def test_a_dead_server_is_a_failure_without_a_traceback(name):
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{holder.getsockname()[1]}"
        finished = run(name, "--server", address, check=False)
    assert finished.returncode == 1
    assert f"{address} is unavailable" in finished.stderr
    assert "Traceback" not in finished.stderr
