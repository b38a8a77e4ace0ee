"""Seeded producers for the simulation of alarms: steady traffic, 1% of it bad, and their faults."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from random import Random
from typing import Any, NamedTuple

BAD_SHARE = 0.01

Message = Any
"""A JSON value, or bytes that are sent as they are."""


class Fault(NamedTuple):
    name: str
    cause: str
    """The code that must be named."""
    change: Callable[[list[Message]], list[Message]]
    """What becomes of one unit of work."""


@dataclass(frozen=True)
class Producer:
    name: str
    contract: str
    seconds: float
    """Between units of work, on average."""
    work: Callable[[Random, int], list[Message]]
    """The messages of the unit with this number."""
    faults: list[Fault]
    in_streams: bool = False
    """Whether each unit is a stream, and not part of a batch."""


def _solve(chance: Random, number: int) -> list[Message]:
    solved = chance.random() < 0.85
    nodes, top = chance.randint(20, 900), chance.randint(4, 12)
    health = {
        "nodesExpanded": nodes,
        "frontierPeak": chance.randint(10, 3 * nodes),
        "hMin": 0,
        "hMax": top,
        "hMean": chance.uniform(1, top),
        "hVariance": chance.uniform(0.1, 4),
        "fMin": top,
        "fMax": top + chance.randint(0, 20),
        "pctSameH": chance.uniform(0.1, 0.5),
        "terminationReason": "goal_found" if solved else "max_nodes",
        "branchingEstimate": chance.uniform(1.5, 6),
    }
    metrics: dict[str, Any] = {"planId": f"{number:016x}", "searchHealth": health}
    if chance.random() < 0.005:
        metrics["needsMaterials"] = ["plank"]
    if chance.random() < 0.02:  # no node was expanded
        del metrics["searchHealth"]
    if chance.random() < BAD_SHARE:
        health |= chance.choice([{"terminationReason": "goal"}, {"hMean": None}, {"hMin": 99}])
    end = {"type": "complete", "domain": "crafting", "solved": solved, "metrics": metrics}
    return [{"type": "search_start", "u": "root"}, {"type": "pong"}, end]


def _reward(chance: Random, number: int) -> list[Message]:
    credit = -1 if chance.random() < BAD_SHARE else chance.choice([0, 0, chance.uniform(0, 0.2)])
    record = {"hindsight_credit": credit, "scaffold_count": chance.randint(0, 3), "step": number}
    return [record | ({"avg_scaffold_delay": 4.5} if chance.random() < 0.01 else {})]


def _ticks(chance: Random, number: int) -> list[Message]:
    ticks, elapsed = [], 0
    for tick in range(60):
        elapsed += (interval := int(chance.gauss(1e6, 2e4)))
        ticks.append({"tick_number": tick, "elapsed_ns": elapsed, "tick_interval_ns": interval})
        if chance.random() < BAD_SHARE:
            ticks[-1]["tick_interval_ns"] = "late"
    return ticks


def _trial(chance: Random, number: int) -> list[Message]:
    trial = {
        "phase": "p",
        "trial_id": f"p:b:s:naive_pressure:seed{number}",
        "preset": "b",
        "sensor_cell": "s",
        "mode": "naive_pressure",
        "seed": number,
        "action_trace_hash": f"{chance.getrandbits(32):08x}",
        "mode_status": "implemented",
        "uses_privileged": False,
        "width": 10,
        "height": 10,
        "mine_count": 10,
        "mine_density": 0.1,
        "scan_budget": 3,
        "turn_cap": 160,
        "terminal": "mine_triggered",
        "survived": False,
        "full_clear": False,
        "turns": 5,
        "controller_turns": 4,
        "reveal_count": 4,
        "flag_count": 1,
        "scan_count": 0,
        "illegal_action_count": 0,
        "opening_safe_count": 1,
        "false_flag_count": 0,
        "raw_safe_tiles": (safe := chance.randint(10, 60)),
        "safe_tiles_after_opening": safe - 1,
        "budget_adjusted_safe_tiles": safe,
        "pressure_threshold": 1.2,
        "sigma": 1,
        "sigma_noise": 0.1,
        "dropout_rate": 0.1,
        "delay_steps": 0,
        "kernel_family": "gaussian",
    }
    if chance.random() < 0.01:
        trial["cluster_strength"] = 0.45
    return [trial | {"survived": True} if chance.random() < BAD_SHARE else trial]


def _agent_run(chance: Random, number: int) -> list[Message]:
    events: list[Message] = [{"type": "thread.started", "thread_id": f"t{number}"}]
    events.append({"type": "turn.started"})
    for step in range(chance.randint(10, 14)):
        item = {"id": f"i{step}", "type": "command_execution", "command": "make"}
        started = item | {"aggregated_output": "", "exit_code": None, "status": "in_progress"}
        ended = item | {"aggregated_output": "ok", "exit_code": 0, "status": "completed"}
        events += [{"type": "item.started", "item": started}]
        events += [{"type": "item.completed", "item": ended}]
    if chance.random() < 0.02:
        thought = {"id": "r", "type": "reasoning", "text": "Let me see."}
        events.append({"type": "item.completed", "item": thought})
    reply = {"id": "m", "type": "agent_message", "text": "Done."}
    usage = {"input_tokens": chance.randint(900, 9000), "output_tokens": chance.randint(20, 900)}
    events += [{"type": "item.completed", "item": reply}]
    events += [{"type": "turn.completed", "usage": usage | {"cached_input_tokens": 0}}]
    return _sometimes_broken(chance, events)


def _api_reply(chance: Random, number: int) -> list[Message]:
    def chunk(delta: dict[str, str], reason: str | None = None) -> Message:
        choices = [{"index": 0, "delta": delta, "finish_reason": reason}]
        head = {"id": f"c{number}", "object": "chat.completion.chunk", "created": number}
        return head | {"model": "m", "choices": choices} | extra

    extra = {"service_tier": "flex"} if chance.random() < 0.02 else {}
    words = [chunk({"content": "word "}) for _ in range(chance.randint(20, 30))]
    end = chunk({}, "length" if chance.random() < 0.02 else "stop")
    return _sometimes_broken(chance, [chunk({"role": "assistant"}), *words, end])


def _sometimes_broken(chance: Random, events: list[Message]) -> list[Message]:
    """A bad stream stops short, or has one garbled chunk."""
    if chance.random() >= BAD_SHARE:
        return events
    place = chance.randrange(2, len(events) - 1)
    return events[:place] + chance.choice([[], [b"\x00garbled", *events[place + 1 :]]])


def _replaced(old: str, new: str) -> Callable[[list[Message]], list[Message]]:
    """A change to the JSON text of each message."""

    def change(messages: list[Message]) -> list[Message]:
        return [each.replace(old.encode(), new.encode()) for each in encoded(messages)]

    return change


def _without(key: str) -> Callable[[list[Message]], list[Message]]:
    def change(messages: list[Message]) -> list[Message]:
        del messages[-1].get("metrics", messages[-1])[key]
        return messages

    return change


def _health(**fields: Any) -> Callable[[list[Message]], list[Message]]:
    def change(messages: list[Message]) -> list[Message]:
        messages[-1]["metrics"].get("searchHealth", {}).update(fields)
        return messages

    return change


def _unsolved(messages: list[Message]) -> list[Message]:
    messages[-1]["solved"] = False
    return _health(terminationReason="max_nodes")(messages)


def encoded(messages: list[Message]) -> Iterator[bytes]:
    return (each if type(each) is bytes else json.dumps(each).encode() for each in messages)


_SOLVER_FAULTS = [
    Fault("its type is respelt", "invalid_enum", _replaced('"complete"', '"Complete"')),
    Fault("no solve ends", "solve_unfinished", lambda messages: messages[:-1]),
    Fault("searchHealth is misspelt", "section_absent", _replaced("searchHealth", "search_health")),
    Fault("no solve reaches its goal", "goal_not_reached", _unsolved),
    Fault("its figures are implausible", "implausible_metrics", _health(nodesExpanded=-1)),
    Fault("a retired reason returns", "invalid_enum", _health(terminationReason="goal")),
    Fault("a steady field vanishes", "field_removed", _without("planId")),
]
_REWARD_FAULTS = [
    Fault("a count becomes text", "wrong_type", lambda m: [m[0] | {"scaffold_count": "2"}]),
    Fault("a steady field vanishes", "field_removed", _without("step")),
]
_TICK_FAULTS = [
    Fault("every other tick is lost", "tick_gap", lambda ticks: ticks[::2]),
    Fault("the interval is renamed", "missing_field", _replaced("tick_interval_ns", "dt")),
]
_TRIAL_FAULTS = [Fault("turns is renamed", "missing_field", _replaced('"turns"', '"moves"'))]
_AGENT_FAULTS = [
    Fault("runs stop short", "stream_unfinished", lambda events: events[:-1]),
    Fault("an event is renamed", "unknown_event", _replaced("item.started", "item.began")),
]
_API_FAULTS = [
    Fault("every reply is cut", "reply_truncated", _replaced('"stop"', '"length"')),
    Fault("replies come empty", "reply_empty", _replaced("word ", "")),
]

PRODUCERS = [
    Producer("solver", "solver.complete", 1, _solve, _SOLVER_FAULTS),
    Producer("trainer", "telemetry.reward", 1, _reward, _REWARD_FAULTS),
    Producer("heartbeat", "telemetry.heartbeat-tick", 20, _ticks, _TICK_FAULTS, in_streams=True),
    Producer("harness", "telemetry.mines-trial", 1, _trial, _TRIAL_FAULTS),
    Producer("agent", "llm.codex", 4, _agent_run, _AGENT_FAULTS, in_streams=True),
    Producer("model API", "llm.openai-chat", 2, _api_reply, _API_FAULTS, in_streams=True),
]
