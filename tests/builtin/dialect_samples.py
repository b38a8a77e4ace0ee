"""Events of each agent, holding their required fields and nothing else, and a way to run them."""

from types import SimpleNamespace

from support import codes, figures, lines, say
from wirevet.contracts.catalog import Catalog
from wirevet.engine.options import Options
from wirevet.engine.session import Session
from wirevet.health.aggregator import HealthAggregator
from wirevet.health.overview import overview
from wirevet.model.ending import Ending

CATALOG = Catalog()
NOW = 1_800_000_000
IDS = {"uuid": "u", "session_id": "s"}
MAIN = IDS | {"parent_tool_use_id": None}
TIMES = {"duration_ms": 2000, "duration_api_ms": 1500}


def run(dialect, chunks, *, stall=None, **ending):
    """`found` leaves out the findings that are only information."""
    check = Session(CATALOG.choose(f"llm.{dialect}"), Options())
    verdicts = check.feed(chunks if isinstance(chunks, bytes) else lines(*chunks), NOW)
    if stall:
        check.stall(stall, NOW)
    rest, whole = check.finish(Ending(**ending), NOW)
    aggregator = HealthAggregator(CATALOG.find)
    aggregator.record("agent", check.take_updates(), NOW, stream=check)
    shown = figures(overview(aggregator.readings(NOW)).to_dict())
    found = {code for each in (*verdicts, *rest, whole) for code in codes(each)}
    return SimpleNamespace(
        found=found - {"stream_parse_ok", "credential_probe"},
        values=whole.values,
        figures=shown,
        connectivity=shown.get("api_connectivity", [None])[0],
    )


class Claude:
    name = "claude-code"

    def event(self, kind, **fields):
        return {"type": kind, **IDS, **fields}

    def system(self, subtype, **fields):
        return self.event("system", subtype=subtype, **fields)

    def start(self):
        setup = {"cwd": "/app", "model": "m", "tools": [], "mcp_servers": []}
        return [self.system("init", **setup, permissionMode="plan", apiKeySource="none")]

    def assistant(self, block, **fields):
        usage = {"input_tokens": 900, "output_tokens": 90}
        message = {"id": "msg_7", "role": "assistant", "model": "m", "content": [block]}
        message |= {"usage": usage, "stop_reason": None}
        return {"type": "assistant", **MAIN, "message": message, **fields}

    def say(self, text="Done.", **fields):
        return self.assistant({"type": "text", "text": text}, **fields)

    def call(self, key, **fields):
        block = {"type": "tool_use", "id": key, "name": "Read", "input": {}}
        return self.assistant(block, **fields)

    def reply(self, key, text="ok", **fields):
        block = {"type": "tool_result", "tool_use_id": key, "content": text}
        return {"type": "user", **MAIN, "message": {"role": "user", "content": [block]}, **fields}

    def result(self, tokens, fields):
        usage = dict(zip(("input_tokens", "output_tokens"), tokens, strict=True))
        outcome = {"subtype": "success", "is_error": False, "num_turns": 1, "usage": usage}
        return self.event("result", **TIMES, **outcome | fields)

    def end(self, tokens=(10, 3), **fields):
        return [self.result(tokens, {"total_cost_usd": 0.01} | fields)]

    def fail(self, text):
        return self.end(is_error=True, result=text)

    def retry(self, status, error="unknown"):
        counts = {"attempt": 1, "max_retries": 10, "retry_delay_ms": 500}
        return self.system("api_retry", **counts, error_status=status, error=error)

    def limit(self, status, **fields):
        return self.event("rate_limit_event", rate_limit_info={"status": status, **fields})

    def control(self):
        return [
            {"type": "control_request", "request_id": "r", "request": {}},
            {"type": "control_response", "response": {}},
            {"type": "control_cancel_request", "request_id": "r"},
            {"type": "stream_event", **MAIN, "event": {"type": "message_stop"}},
        ]

    def others(self):
        progress = {"tool_use_id": "a", "tool_name": "Read", "elapsed_time_seconds": 1}
        return [
            self.system("hook_started", hook_id="h", hook_name="lint", hook_event="Stop"),
            self.system("task_progress", task_id="t"),
            self.system("compact_boundary"),
            self.retry(None),
            self.limit("allowed"),
            self.event("tool_progress", **progress, parent_tool_use_id=None),
            self.event("tool_use_summary", summary="Read it", preceding_tool_use_ids=[]),
            self.event("auth_status", isAuthenticating=False, output=[]),
            self.event("prompt_suggestion", suggestion="Run it"),
            self.event("conversation_reset", new_conversation_id="c"),
            self.event("active_goal", value=None),
            {"type": "keep_alive"},
            *self.control(),
        ]


class Qwen(Claude):
    name = "qwen-code"

    def start(self):
        return [self.system("init", permission_mode="default")]

    def assistant(self, block, **fields):
        event = super().assistant(block, **fields)
        del event["message"]["stop_reason"]
        event["message"] |= {"id": "5f0c", "type": "message"}
        return event

    def end(self, tokens=(10, 3), **fields):
        return [self.result(tokens, {"permission_denials": [], "result": "Done."} | fields)]

    def fail(self, text):
        failure = {"subtype": "error_during_execution", "is_error": True}
        return [
            self.result((0, 0), failure | {"permission_denials": [], "error": {"message": text}})
        ]

    def others(self):
        return [self.system("session_start"), *self.control()]


class Cursor:
    name = "cursor-agent"

    def event(self, kind, subtype, **fields):
        return {"type": kind, "subtype": subtype, "session_id": "s", **fields}

    def start(self):
        setup = {"apiKeySource": "env", "cwd": "/app", "model": "m", "permissionMode": "default"}
        return [self.event("system", "init", **setup)]

    def say(self, text="Done.", role="assistant"):
        message = {"role": role, "content": [{"type": "text", "text": text}]}
        return {"type": role, "session_id": "s", "message": message}

    def call(self, key):
        return self.event("tool_call", "started", call_id=f"{key}\n1", tool_call={})

    def reply(self, key, text="ok"):
        tool = {"shellToolCall": {"args": {}, "result": {"error": text}}}
        return self.event("tool_call", "completed", call_id=f"{key}\n1", tool_call=tool)

    def end(self, tokens=(10, 3), **fields):
        usage = {"inputTokens": tokens[0], "outputTokens": tokens[1]}
        outcome = {"is_error": False, "result": "Done.", "usage": usage} | fields
        return [self.event("result", "success", **TIMES, **outcome)]

    def fail(self, text):
        return self.end(is_error=True, result=text)

    def others(self):
        return [
            self.say("Go.", "user"),
            self.event("thinking", "delta", text="Hm", timestamp_ms=1),
            self.event("connection", "reconnecting", timestamp_ms=1),
            self.event("retry", "starting", timestamp_ms=1),
        ]


class Gemini:
    name = "gemini-cli"

    def event(self, kind, **fields):
        return {"type": kind, "timestamp": "2026-03-01T08:00:00Z", **fields}

    def start(self):
        return [self.event("init", session_id="s", model="auto")]

    def say(self, text="Done."):
        return self.event("message", role="assistant", content=text)

    def call(self, key):
        return self.event("tool_use", tool_name="glob", tool_id=key, parameters={})

    def reply(self, key, text="ok"):
        error = {"type": "tool", "message": text}
        return self.event("tool_result", tool_id=key, status="error", error=error)

    def end(self, tokens=(10, 3)):
        stats = {"total_tokens": 99, "input_tokens": tokens[0], "output_tokens": tokens[1]}
        stats |= {"duration_ms": 2000, "tool_calls": 0}
        return [self.event("result", status="success", stats=stats)]

    def fail(self, text):
        return [self.event("result", status="error", error={"type": "Error", "message": text})]

    def error(self, text):
        return self.event("error", severity="error", message=text)

    def others(self):
        return [self.error("Loop detected")]


class Codex:
    name = "codex"

    def item(self, kind, stage="completed", key="i", **fields):
        return {"type": f"item.{stage}", "item": {"id": key, "type": kind, **fields}}

    def start(self, thread="t"):
        return [{"type": "thread.started", "thread_id": thread}, {"type": "turn.started"}]

    def say(self, text="Done."):
        return self.item("agent_message", text=text)

    def call(self, key):
        fields = {"command": "ls", "aggregated_output": "", "status": "in_progress"}
        return self.item("command_execution", "started", key, **fields)

    def reply(self, key, text="ok"):
        fields = {"command": "ls", "aggregated_output": text, "status": "failed"}
        return self.item("command_execution", "completed", key, **fields)

    def end(self, tokens=(10, 3)):
        usage = {"input_tokens": tokens[0], "cached_input_tokens": 4, "output_tokens": tokens[1]}
        return [{"type": "turn.completed", "usage": usage}]

    def fail(self, text):
        return [{"type": "turn.failed", "error": {"message": text}}]

    def error(self, text):
        return {"type": "error", "message": text}

    def edit(self):
        return self.item("file_change", changes=[{"path": "a", "kind": "add"}], status="completed")

    def others(self):
        threads = {"sender_thread_id": "t", "receiver_thread_ids": [], "agents_states": {}}
        return [
            self.error("Reconnecting... 1/5 (timeout)"),
            self.edit(),
            self.item("reasoning", text="Hm"),
            self.item("error", message="No metadata for this model"),
            self.item("todo_list", "updated", items=[]),
            self.item("web_search", query="re2"),
            self.item("mcp_tool_call", server="s", tool="t", arguments=None, status="failed"),
            self.item("collab_tool_call", tool="wait", **threads, status="declined"),
        ]


class Mind:
    name = "mind-gemini"

    def start(self):
        return []

    def say(self, text="Done."):
        return say(text)

    def call(self, key):
        return {"type": "tool_code", "name": key, "args": {}}

    def reply(self, key, text="ok"):
        return {"type": "tool_result", "name": key, "result": {"error": text}}

    def end(self):
        return []

    def fail(self, text):
        return [{"type": "error", "code": "AGENT_ERROR", "message": text}]

    def others(self):
        return [{"type": "result", "result": "Done."}]


claude, qwen, cursor, gemini, codex, mind = Claude(), Qwen(), Cursor(), Gemini(), Codex(), Mind()
CLOSING = [claude, qwen, cursor, gemini, codex]
ALL = [*CLOSING, mind]


def good_run(agent, text="Done."):
    return [*agent.start(), agent.call("a"), agent.reply("a", text), agent.say(text), *agent.end()]


def every_event(agent):
    return [*good_run(agent), *agent.fail("It broke"), *agent.others()]
