"""What hides behind an agent's success, what must raise no alarm, and running totals of tokens."""

import pytest

import wirevet
from builtin.dialect_samples import (
    ALL,
    CATALOG,
    CLOSING,
    NOW,
    claude,
    codex,
    cursor,
    gemini,
    good_run,
    mind,
    qwen,
    run,
)
from store_samples import stream
from support import codes, lines
from wirevet.engine.options import Options
from wirevet.engine.session import Session
from wirevet.health.aggregator import health_of
from wirevet.model.ending import Ending
from wirevet.store.codec import decode, encode

DENIAL = {"tool_name": "Write", "tool_use_id": "a"}
BLOCKED = {"type": "policy_violation", "message": "No."}


def each_of(agents):
    return pytest.mark.parametrize("agent", agents, ids=lambda agent: agent.name)


def watched(chunks, **ending):
    """The verdict on a run whose dialect is not named, and its indicators."""
    session = Session(CATALOG.choose("llm"), Options())
    session.feed(lines(*chunks), NOW)
    whole = session.finish(Ending(**ending), NOW)[1]
    return whole, health_of(CATALOG.find, session.take_updates(), NOW).indicators


def step(kind, **part):
    return {"type": kind, "timestamp": 1, "sessionID": "s", "part": part}


def cursor_result(result):
    return cursor.reply("b") | {"tool_call": {"editToolCall": {"args": {}, "result": result}}}


@pytest.mark.parametrize(
    ("agent", "last", "code"),
    [
        (claude, claude.end(stop_reason="refusal"), "reply_refused"),
        (claude, claude.end(stop_reason="max_tokens"), "reply_truncated"),
        (claude, claude.end(stop_reason="tool_use", result=""), "reply_empty"),
        (claude, claude.end(permission_denials=[DENIAL]), "tool_denied"),
        (claude, claude.end(terminal_reason="aborted_tools"), "stream_failed"),
        (claude, claude.end(terminal_reason="hook_stopped"), "turn_aborted"),
        (claude, [claude.say(aborted=True), *claude.end()], "turn_aborted"),
        (claude, claude.end(result_index=0) + claude.end(result_index=2), "events_dropped"),
        (claude, claude.end(result_index=4) + claude.end(result_index=5), None),
        (claude, claude.end(stop_reason="tool_use", result="", structured_output={}), None),
        (claude, claude.end(result="", terminal_reason="tool_deferred"), None),
        (claude, [claude.limit("rejected", isUsingOverage=True), *claude.end()], None),
        (qwen, qwen.end(permission_denials=[DENIAL]), "tool_denied"),
        (qwen, [qwen.system("retry", data={"delayMs": 5}), *qwen.end()], "rate_limited"),
        (qwen, [qwen.system("retry", data={}), *qwen.end()], None),
        # The first of these is a sub-agent's.
        (qwen, [qwen.fail("Oops")[0] | {"num_turns": 0, "duration_ms": 0}, *qwen.end()], None),
        (cursor, [cursor.call("b"), cursor_result({"rejected": {}}), *cursor.end()], "tool_denied"),
        (
            gemini,
            [gemini.call("b"), gemini.reply("b") | {"error": BLOCKED}, *gemini.end()],
            "tool_denied",
        ),
        (gemini, [gemini.error("Maximum session turns exceeded"), *gemini.end()], "turn_aborted"),
        (codex, [codex.item("error", message="dropped 9 events"), *codex.end()], "events_dropped"),
        (codex, [codex.item("error", message="No metadata"), *codex.end()], None),
    ],
)
def test_what_a_success_hides(agent, last, code):
    found = run(agent.name, [*agent.start(), agent.say(), *last]).found
    assert found - {"usage_covers_session"} == ({code} if code else set())


@pytest.mark.parametrize(
    ("agent", "chunks", "code"),
    [
        (codex, codex.fail("Incomplete response, reason: max_output_tokens"), "reply_truncated"),
        (gemini, [gemini.error("The response was blocked"), *gemini.fail("")], "reply_refused"),
        (
            claude,
            claude.end(is_error=True, startup_failure_reason="gateway_signin_required"),
            "missing_credentials",
        ),
    ],
)
def test_a_failure_names_its_cause(agent, chunks, code):
    assert run(agent.name, chunks).found == {"stream_failed", code}


def test_a_denial_is_reported_once():
    notice = claude.system("permission_denied", **DENIAL)
    chunks = [*claude.start(), notice, *claude.end(permission_denials=[DENIAL]) * 2]
    assert codes(wirevet.check_stream(chunks)).count("tool_denied") == 1


@each_of(CLOSING)
def test_a_success_without_a_reply_is_no_answer(agent):
    end = agent.end((10, 0), **{"result": ""} if agent in (claude, qwen, cursor) else {})
    for earlier in ([], good_run(agent)):
        outcome = run(agent.name, [*earlier, *agent.start(), *end])
        assert (outcome.found - {"usage_covers_session"}, outcome.connectivity) == (
            {"reply_empty"},
            "WARN",
        )
    assert "reply_empty" not in run(agent.name, [*agent.start(), b"a lost reply", *end]).found


@pytest.mark.parametrize(
    ("dialect", "retry", "allowed", "answer", "connectivity"),
    [
        ("codex", [codex.error("Reconnecting... (fetch failed)")], 6, [codex.say()], "ERROR"),
        ("codex", [codex.error("Reconnecting... 1/5 (status 500)")], 15, [codex.say()], "WARN"),
        ("claude-code", [claude.retry(None)], 15, [claude.say()], "ERROR"),
        (
            "opencode",
            [step("step_start"), step("text", text="Hel"), step("step_finish", reason="unknown")],
            6,
            [step("step_finish", reason="tool-calls")],
            "WARN",
        ),
    ],
)
def test_retries_without_end(dialect, retry, allowed, answer, connectivity):
    assert "retry_loop" not in run(dialect, (retry * allowed + answer) * 3).found
    stuck = run(dialect, retry * (allowed + 1))
    assert ("retry_loop" in stuck.found, stuck.connectivity) == (True, connectivity)
    assert stuck.figures["stream_liveness"] == ("LOOPING", "red")
    recovered = run(dialect, retry * (allowed + 1) + answer, first_chunk_seconds=1)
    assert (recovered.connectivity, recovered.figures["stream_liveness"][0]) == ("OK", "FLOWING")


@each_of(ALL)
def test_calls_loop_only_if_their_results_repeat_too(agent):
    def found(results):
        chunks = []
        for number, text in enumerate(results):
            key = "a" if agent is mind else f"a{number}"
            chunks += [agent.call(key), agent.reply(key, text) | {"output": text}]
        return run(agent.name, [*agent.start(), *chunks, *agent.end()]).found

    assert found(["same"] * 51) == found(["this", "that"] * 26) == {"tool_loop"}
    assert found(["same"] * 50 + ["new"] + ["other"] * 50) == found(map(str, range(60))) == set()


def test_parallel_calls_with_one_result_are_no_loop():
    keys = [str(number) for number in range(60)]
    chunks = [*map(gemini.call, keys), *map(gemini.reply, keys), *gemini.end()]
    assert run(gemini.name, chunks).found == set()


@pytest.mark.parametrize(
    "stderr",
    [
        "Warning: true colour is not available",
        "WARNING: approval requests will be rejected",
        "Error: failed to send telemetry: fetch failed",
        "WARN failed to refresh plugins: status 401",
    ],
)
def test_a_remark_on_stderr_is_no_trouble(stderr):
    for agent in CLOSING:
        outcome = run(agent.name, good_run(agent), exit_code=0, stderr=stderr)
        assert (outcome.found - {"usage_covers_session"}, outcome.connectivity) == (set(), "OK")


@pytest.mark.parametrize(
    ("stderr", "level", "quoted"),
    [
        ("Warning: no colours\nError: not logged in\nSee the manual.", "ERROR", "not logged in"),
        ("Status 429, retrying\n  status: 429\nError: 401\n  at x (a.js:5)", "ERROR", "Error: 401"),
        ("Error: status 503\n401 | const a = 1\nNode.js v24", "WARN", "status 503"),
    ],
)
def test_the_line_that_decided_is_quoted(stderr, level, quoted):
    whole, indicators = watched([], exit_code=1, stderr=stderr)
    failure = next(each for each in whole.findings if each.code == "stream_failed")
    assert failure.message.endswith(quoted)
    assert indicators["api_connectivity"].value == level
    assert indicators["api_connectivity"].reason.endswith(quoted)


@pytest.mark.parametrize(
    "ending", [{"exit_code": 130}, {"signal": 2}, {"exit_code": 1, "signal": 2}]
)
def test_an_interrupt_is_no_outage(ending):
    for agent in CLOSING:
        assert run(agent.name, agent.start(), **ending).connectivity is None
        answering = [*agent.start(), agent.say()]
        assert run(agent.name, answering, **ending, stderr="fetch failed").connectivity == "OK"


TEXT = [{"type": "text", "text": "Hi."}]
STRANGERS = {
    "shaped like Claude Code": [
        {"type": "system", "subtype": "init", "session_id": "s", "tools": [], "cwd": "/"},
        {
            "type": "assistant",
            "session_id": "s",
            "parent_tool_use_id": None,
            "message": {"type": "message", "role": "assistant", "content": TEXT},
        },
        {
            "type": "result",
            "subtype": "success",
            "session_id": "s",
            "num_turns": 1,
            "result": "Hi.",
        },
    ],
    "shaped like Cursor": [
        {"type": "tool_call", "id": "c", "toolName": "ls", "session_id": "s"},
        {"type": "tool_result", "id": "c", "value": "", "session_id": "s"},
        {"type": "result", "session_id": "s", "ok": True},
    ],
    "shaped like Codex": [{"type": "thread.run.created"}, {"type": "turn.end", "reason": "done"}],
    "shaped like Gemini CLI": [
        {"type": "init", "timestamp": 5},
        {"type": "message", "role": "assistant", "content": "Hi."},
        {"type": "result", "stats": {"tokens": 3}},
    ],
    "shaped like the mind adapter": [
        {"type": "start"},
        {"type": "assistant", "content": "Hi."},
        {"error": "a tool failed"},
        {"type": "done"},
    ],
}


@pytest.mark.parametrize("name", STRANGERS)
def test_an_unknown_agent_is_not_taken_for_another(name):
    assert watched(STRANGERS[name], exit_code=0)[0].contract == "llm.unknown"


def test_a_long_recording_of_no_dialect_still_fails():
    report = wirevet.check_stream([{"kind": "step"}] * 150, "llm")
    assert not report and "no_contract" in codes(report)


def model_usage(*outputs):
    return {
        f"m{n}": {"inputTokens": 2 * each, "outputTokens": each} for n, each in enumerate(outputs)
    }


def test_claudes_tokens_include_sub_agents_and_survive_a_crash():
    ends = [claude.end(modelUsage=model_usage(*each)) for each in [(3, 50), (0,), (6, 70)]]
    values = run(claude.name, [*claude.start(), *(end[0] for end in ends)]).values
    assert (values["input_tokens"], values["output_tokens"]) == (152, 76)
    assert (values["main_input_tokens"], values["main_output_tokens"]) == (30, 9)


def resumed(agent, session, total):
    if agent is codex:
        return [*codex.start(session), codex.say(), *codex.end((2 * total, total))]
    end = agent.end((2 * total, total), modelUsage=model_usage(total))[0]
    return [*agent.start(), agent.say(), end | {"session_id": session}]


@each_of([codex, qwen, claude])
@pytest.mark.parametrize(
    ("runs", "total"),
    [
        ([("a", 100), ("b", 10), ("a", 140)], 150),
        ([("a", 140), ("a", 100)], 140),
        ([("a", 100), ("a", 100)], 200),
    ],
)
def test_a_resumed_session_counts_once_over_its_runs(agent, runs, total):
    writes = [stream(CATALOG, lines(*resumed(agent, *each))) for each in runs]
    updates = [update for write in writes for update in write.updates]
    assert all(decode(encode(each.delta)) == each.delta for each in updates)
    tokens = health_of(CATALOG.find, updates, NOW).indicators["stream_output_tokens"]
    assert tokens.value == pytest.approx(total / len(runs))
    assert tokens.reason == f"a stream; {total} in all"


@pytest.mark.parametrize(
    ("result", "differs"), [("Héllo you", False), ("Héllo", True), ("you Héllo", True), ("", True)]
)
def test_the_mind_adapters_result_is_its_joined_text(result, differs):
    chunks = [mind.say("Héllo"), mind.say(" you"), {"type": "result", "result": result}]
    assert run(mind.name, chunks * 2).found == ({"result_mismatch"} if differs else set())


@pytest.mark.parametrize("dialect", ["mind-gemini", "text"])
@pytest.mark.parametrize("exit_code", [None, 0, 1, 2])
def test_a_missing_key_ends_in_exit_code_one(dialect, exit_code):
    found = run(dialect, [{"error": "GEMINI_API_KEY not found"}], exit_code=exit_code).found
    assert ("wrong_exit_code" in found) == (exit_code in (0, 2))
