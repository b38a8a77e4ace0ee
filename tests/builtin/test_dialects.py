"""Detection, fields, endings, pairing and tokens of the agents' formats."""

import copy
import json
from functools import reduce
from operator import getitem

import pytest

from builtin.dialect_samples import (
    ALL,
    CATALOG,
    CLOSING,
    NOW,
    claude,
    codex,
    cursor,
    every_event,
    gemini,
    good_run,
    mind,
    qwen,
    run,
)
from support import ABSENT, codes, lines, solve
from wirevet.engine.options import Options
from wirevet.engine.session import Session
from wirevet.model.ending import Ending


def each_of(agents):
    return pytest.mark.parametrize("agent", agents, ids=lambda agent: agent.name)


def detected(*chunks):
    check = Session(CATALOG.choose(None), Options())
    check.feed(lines(*chunks), NOW)
    return check.finish(Ending(), NOW)[1].contract


def verdicts(agent, chunks):
    check = Session(CATALOG.choose(f"llm.{agent.name}"), Options(all_verdicts=True))
    return check.feed(lines(*chunks), NOW)


def paths(value, at=()):
    keys = value if type(value) is dict else range(len(value)) if type(value) is list else ()
    for key in keys:
        yield (*at, key)
        yield from paths(value[key], (*at, key))


def changed(event, path, value):
    event = copy.deepcopy(event)
    parent = reduce(getitem, path[:-1], event)
    if value is ABSENT:
        del parent[path[-1]]
    else:
        parent[path[-1]] = value
    return event


@each_of(ALL)
def test_a_good_run(agent):
    outcome = run(agent.name, good_run(agent), exit_code=0, stderr="")
    assert (outcome.found, outcome.connectivity) == (set(), "OK")
    assert {level for _, level in outcome.figures.values()} <= {"green", "unknown"}


@each_of(ALL)
def test_any_stretch_of_a_run_is_detected_after_noise(agent):
    chunks = good_run(agent)
    for start in range(len(chunks)):
        noise = [b"Update available!", {"level": "info", "msg": "starting"}]
        assert detected(*noise, *chunks[start:]) == f"llm.{agent.name}"


@each_of(ALL)
def test_one_event_is_enough_unless_claude_prints_it_too(agent):
    shared = [qwen.reply("a", "Done."), *qwen.control()]
    for event in every_event(agent):
        assert detected(event) == f"llm.{(claude if event in shared else agent).name}", event


def test_a_long_qwen_run_without_its_ends_is_not_taken_for_claude():
    assert (
        detected(*qwen.control() * 10, *[qwen.call("a"), qwen.reply("a")] * 60) == "llm.qwen-code"
    )


def test_claude_behind_a_gateway_is_told_by_its_result():
    event = changed(claude.say(), ("message", "id"), "gen-1")
    assert detected(event, *claude.end()) == "llm.claude-code"


@pytest.mark.parametrize(
    "message",
    [
        solve(),
        {"type": "error", "message": "No such domain"},
        {"type": "error", "code": "unknown_domain", "message": "No such domain"},
        {"type": "status", "status": "ready", "timestamp": 1},
        {"type": "server_info.result", "result": "ok"},
        {"event_type": "EPOCH", "timestamp": "now", "severity": "error", "data": {}},
    ],
)
def test_no_dialect_claims_other_traffic(message):
    assert detected(message).split(".")[0] in ("solver", "telemetry")


OPTIONAL = {
    claude: {"result:result", "user:uuid", "user:session_id", "user:message.content.0.content"},
    qwen: {"system:permission_mode", "user:uuid", "user:message.content.0.content", "result:error"},
    cursor: {"result:usage"},
    gemini: {"tool_result:error", "result:error", "result:stats"},
}
OPAQUE = ("assistant:message.usage.", "tool_call:tool_call.", "tool_result:result.")


@each_of(ALL)
def test_only_optional_fields_may_be_missing(agent):
    cases = [
        (f"{event['type']}:{'.'.join(map(str, path))}", changed(event, path, ABSENT))
        for event in every_event(agent)
        for path in paths(event)
        if type(path[-1]) is str
    ]
    judged = zip(cases, verdicts(agent, [event for _, event in cases]), strict=True)
    accepted = set()
    for (name, _), verdict in judged:
        if verdict.status == "accepted":
            accepted.add(name)
        else:
            assert codes(verdict)[0] == "stream_parse_fail", name
    assert {name for name in accepted if not name.startswith(OPAQUE)} == OPTIONAL.get(agent, set())


@each_of(ALL)
def test_new_fields_pass_at_any_depth(agent):
    events = [
        changed(event, (*path[:-1], "novelty"), [1])
        for event in every_event(agent)
        for path in paths(event)
        if type(path[-1]) is str
    ]
    for event, verdict in zip(events, verdicts(agent, events), strict=True):
        assert verdict.status == "accepted", event
        assert "unknown_event" not in codes(verdict), event


@each_of(ALL)
def test_odd_values_never_break_a_rule(agent):
    read = [
        "error",
        "errors",
        "message",
        "result",
        "usage",
        "stats",
        "item",
        "is_error",
        "api_error_status",
        "isReplay",
    ]
    events = [
        changed(event, path, odd)
        for event in [*every_event(agent), {"type": "novelty"}]
        for path in {*paths(event), *((name,) for name in read)}
        for odd in (None, True, 10**400, "x", [], [{"type": 1}], {"message": 1, "type": []})
    ]
    assert "rule_error" not in run(agent.name, events).found


@pytest.mark.parametrize(
    ("agent", "event"),
    [
        *[(agent, {"type": "novelty"}) for agent in ALL],
        (claude, claude.system("novelty")),
        (qwen, qwen.system("novelty")),
        (codex, codex.item("novelty")),
        *[
            (cursor, cursor.event(kind, "novelty", timestamp_ms=1))
            for kind in ("system", "thinking", "connection", "retry")
        ],
    ],
)
def test_a_new_event_is_reported_and_harms_nothing(agent, event):
    outcome = run(agent.name, [*agent.start(), event, agent.say(), *agent.end()])
    assert (outcome.found, outcome.connectivity) == ({"unknown_event"}, "OK")


@each_of(CLOSING)
def test_every_turn_must_close(agent):
    assert run(agent.name, [*agent.start(), agent.say()]).found == {"stream_unfinished"}
    chunks = [*good_run(agent), *agent.start(), agent.say()]
    assert run(agent.name, chunks).found == {"stream_unfinished"}


def test_notices_and_background_work_may_follow_a_result():
    after = [claude.system("task_notification", task_id="t"), claude.say(parent_tool_use_id="a")]
    assert run(claude.name, [*good_run(claude), *after], stall=60).found == set()


@each_of(ALL)
def test_a_kill_or_a_stall_in_a_turn(agent):
    outcome = run(agent.name, [*agent.start(), agent.say()], stall=60, signal=9)
    assert outcome.found == {"stream_stalled", "stream_unfinished"}


@pytest.mark.parametrize(
    ("agent", "second", "total"),
    [
        (claude, claude.end((20, 5), modelUsage={"m": {"inputTokens": 30}}), (30, 8)),
        (qwen, qwen.end((20, 5)), (20, 5)),
        (cursor, cursor.end((20, 5)), (30, 8)),
        (gemini, gemini.end((20, 5)), (30, 8)),
        (codex, [*codex.start(), codex.say(), *codex.end((20, 5))], (20, 5)),
        (codex, [*codex.start(), codex.say(), *codex.end((7, 1))], (17, 4)),
        (codex, [*codex.start("other"), codex.say(), *codex.end((20, 5))], (30, 8)),
    ],
)
def test_tokens_of_several_turns_count_once(agent, second, total):
    outcome = run(agent.name, [*good_run(agent), *second])
    assert outcome.found == set()
    assert (outcome.values["input_tokens"], outcome.values["output_tokens"]) == total


@each_of(ALL)
def test_pairing(agent):
    def found(*chunks):
        return run(agent.name, [*agent.start(), *chunks, *agent.end()]).found

    a, b = agent.call("a"), agent.call("b")
    assert found(a, b, agent.reply("a"), agent.reply("b")) == set()
    assert found(a, b, agent.reply("b")) == {"tool_call_unanswered"}
    assert found(a, agent.reply("a"), agent.reply("a")) == {"tool_result_orphan"}
    assert found(a, a, agent.reply("a")) == ({"tool_call_unanswered"} if agent is mind else set())


@each_of([claude, qwen])
def test_a_sub_agent_pairs_its_own_calls(agent):
    inner = [agent.call("b", parent_tool_use_id="a"), agent.reply("b", parent_tool_use_id="a")]
    outcome = run(agent.name, [agent.call("a"), *inner, agent.reply("a"), *agent.end()])
    assert (outcome.found, outcome.values["tool_calls"]) == (set(), 2)


def test_a_replayed_result_is_no_orphan():
    assert run(claude.name, [claude.reply("old", isReplay=True), *claude.end()]).found == set()


def test_codex_items_that_only_complete_or_hold_two_ids():
    search = json.dumps(codex.item("web_search", "started", query="q")).replace(
        '"query"', '"id": "ws_1", "query"'
    )
    chunks = [search.encode(), search.replace("started", "completed").encode(), codex.edit()]
    outcome = run(codex.name, [*codex.start(), *chunks, *codex.end()])
    assert outcome.found == set()
    assert outcome.values["tool_calls"] == outcome.values["tool_results"] == 2
