"""What chunks, exit codes and stderr say about the provider, and the indicators built on that."""

from pathlib import Path

import pytest

from builtin.dialect_samples import ALL, claude, codex, cursor, gemini, good_run, mind, qwen, run
from support import figures, lines, run_json

FAILED = {"stream_failed"}
REFUSED = (FAILED | {"missing_credentials"}, "ERROR")
LIMITED = (FAILED | {"rate_limited"}, "WARN")
UNREACHABLE = (FAILED, "ERROR")
OUTAGE = (FAILED, "WARN")
TALK = "Error: 401 Unauthorized means an invalid API key; status 429 is a rate limit."

WORDING = {
    "Invalid API key · Please run /login": REFUSED,
    'API Error: 401 {"type":"authentication_error"}': REFUSED,
    '[API Error: {\\"code\\": 403}]': REFUSED,
    "HTTP/1.1 403": REFUSED,
    "Incorrect API key provided": REFUSED,
    "reason: API_KEY_INVALID": REFUSED,
    "OAuth token has been revoked": REFUSED,
    "Your access token could not be refreshed": REFUSED,
    "Missing environment variable: `OPENAI_API_KEY`.": REFUSED,
    "When using Gemini API, you must specify the GEMINI_API_KEY environment variable.": REFUSED,
    "Could not load the default credentials.": REFUSED,
    "Please run 'cursor-agent login' first": REFUSED,
    "Not logged in": REFUSED,
    "exceeded retry limit, last status: 429": LIMITED,
    "You've hit your weekly limit": LIMITED,
    "Usage limit reached. Please sign in with another account.": LIMITED,
    "You have exhausted your capacity on this model.": LIMITED,
    "Quota exceeded for metric: requests": LIMITED,
    "[API Error: Quota exceeded]": LIMITED,
    "openai.RateLimitError": LIMITED,
    "You are being rate limited.": LIMITED,
    "RESOURCE_EXHAUSTED": LIMITED,
    "getaddrinfo ENOTFOUND api.example.com": UNREACHABLE,
    "TypeError: fetch failed": UNREACHABLE,
    "API Error: Connection error.": UNREACHABLE,
    "self-signed certificate in certificate chain": UNREACHABLE,
    "API Error: 529 Overloaded": OUTAGE,
    "upstream said Bad Gateway": OUTAGE,
}
NOT_THE_PROVIDER = [
    'File "rate_limit.py", line 429, in send',
    "ModuleNotFoundError: No module named 'google'",
    "FileNotFoundError: settings.json",
    "OSError: [Errno 122] Disk quota exceeded",
    "EACCES: permission denied, open 'out.txt'",
    "The prompt has 401500 tokens; x-ratelimit-remaining: 12",
    "MCP server 'tracker' answered 401 Unauthorized",
    "Error executing tool web_fetch: status 429 Too Many Requests",
]


def called(*arguments, **options):
    outcome = run(*arguments, **options)
    return outcome.found - {"no_contract"}, outcome.connectivity


@pytest.mark.parametrize(("text", "expected"), WORDING.items())
def test_wording_in_a_failure_or_on_stderr(text, expected):
    for agent in ALL:
        assert called(agent.name, [*agent.start(), *agent.fail(text)]) == expected, agent.name
    assert called(cursor.name, [], exit_code=1, stderr=f"Starting\n{text}\n") == expected


@pytest.mark.parametrize("text", NOT_THE_PROVIDER)
def test_failures_that_are_not_the_providers(text):
    for agent in ALL:
        assert called(agent.name, [agent.say(), *agent.fail(text)]) == (FAILED, "OK"), agent.name
    assert called(cursor.name, good_run(cursor), exit_code=1, stderr=text) == (FAILED, "OK")


@pytest.mark.parametrize("agent", ALL, ids=lambda agent: agent.name)
def test_talk_triggers_nothing(agent):
    assert called(agent.name, good_run(agent, TALK)) == (set(), "OK")
    on_stderr = called(agent.name, good_run(agent), exit_code=0, stderr=TALK)
    assert on_stderr == ({"client_init_warning"}, "WARN")
    chunks = [agent.say(TALK), *agent.fail("Too many turns")]
    assert called(agent.name, chunks, exit_code=1, stderr=TALK) == (FAILED, "OK")


@pytest.mark.parametrize("order", [1, -1])
def test_a_tool_server_on_stderr_does_not_hide_the_cause(order):
    stderr = "\n".join(["ERROR rmcp::transport: status 429", "Not logged in"][::order])
    assert called(codex.name, [], exit_code=1, stderr=stderr) == REFUSED


@pytest.mark.parametrize(
    ("stderr", "warns"),
    [
        ("Loaded cached credentials.", False),
        ("Reading prompt from stdin...", False),
        ("Loading extension: error-lens\nChecked 3 files, 0 errors", False),
        ("Error executing tool read_file: no such file", False),
        ("(node:7) [DEP0040] DeprecationWarning: punycode", True),
        ("[WARN] Skipping an unreadable folder", True),
        ("Both GOOGLE_API_KEY and GEMINI_API_KEY are set. Using GOOGLE_API_KEY.", True),
        ('Traceback (most recent call last):\n  File "a.py", line 1', True),
    ],
)
def test_stderr_of_a_good_run(stderr, warns):
    expected = ({"client_init_warning"}, "WARN") if warns else (set(), "OK")
    assert called(mind.name, good_run(mind), exit_code=0, stderr=stderr) == expected
    # For other agents, it must concern the provider.
    expected = expected if "API_KEY" in stderr else (set(), "OK")
    assert called(gemini.name, good_run(gemini), exit_code=0, stderr=stderr) == expected


def test_empty_stdout():
    assert called(gemini.name, [], exit_code=41, stderr="") == REFUSED
    assert called(codex.name, [], exit_code=41, stderr="") == (FAILED, "ERROR")
    assert run(codex.name, [], exit_code=0).figures["stream_completion"] == (0, "red")


BAD_KEY = "[API Error: 401 Incorrect API key]"


@pytest.mark.parametrize(
    ("agent", "chunks", "expected"),
    [
        (claude, claude.end(is_error=True, api_error_status=401), REFUSED),
        (claude, claude.end(is_error=True, api_error_status=429), LIMITED),
        (claude, claude.end(is_error=True, api_error_status=500), OUTAGE),
        (claude, [claude.say("No.", error="oauth_org_not_allowed"), *claude.fail("")], REFUSED),
        (claude, [claude.say("No.", error="billing_error"), *claude.fail("")], (FAILED, "ERROR")),
        (claude, [claude.say("No.", error="server_error"), *claude.fail("")], OUTAGE),
        (claude, [claude.say(), *claude.end(subtype="error_max_turns")], (FAILED, "OK")),
        (claude, [claude.retry(401), *claude.fail("")], REFUSED),
        (qwen, [qwen.say(BAD_KEY), *qwen.end(result=BAD_KEY)], REFUSED),
        (qwen, [qwen.say(BAD_KEY), *qwen.end()], REFUSED),
        (qwen, [qwen.say("[API Error: 429]"), *qwen.end(result="")], LIMITED),
        (gemini, [gemini.error(BAD_KEY), gemini.event("result", status="error")], REFUSED),
        (codex, [codex.error("Reconnecting... (fetch failed)"), *codex.fail("No")], UNREACHABLE),
    ],
)
def test_failures_however_dressed(agent, chunks, expected):
    assert called(agent.name, [*agent.start(), *chunks]) == expected


@pytest.mark.parametrize(
    ("agent", "retry", "found"),
    [
        (claude, claude.retry(401, "authentication_failed"), set()),
        (claude, claude.retry(429, "rate_limit"), {"rate_limited"}),
        (claude, claude.limit("rejected"), {"rate_limited"}),
        (codex, codex.error("Reconnecting... 1/5 (unexpected status 401)"), set()),
        (gemini, gemini.error("Quota exceeded, switching models"), {"rate_limited"}),
        (cursor, cursor.event("connection", "reconnecting", timestamp_ms=1), set()),
    ],
)
def test_a_retry_warns_until_the_model_answers(agent, retry, found):
    assert called(agent.name, [retry, *good_run(agent)]) == (found, "OK")
    assert run(agent.name, [*good_run(agent), retry]).connectivity == "WARN"


def test_notices_that_are_not_about_the_provider():
    notice = claude.limit("allowed_warning", overageStatus="rejected")
    assert called(claude.name, [*good_run(claude), notice]) == (set(), "OK")
    server = codex.error("The tracker MCP server is not logged in")
    assert called(codex.name, [server, *good_run(codex)]) == ({"client_init_warning"}, "OK")


@pytest.mark.parametrize(("seconds", "level"), [(2, "green"), (9000, "amber")])
def test_latency(seconds, level):
    outcome = run(
        codex.name, good_run(codex), first_chunk_seconds=seconds, duration_seconds=seconds
    )
    for name in ("first_chunk_p50", "first_chunk_p95", "duration_p50", "duration_p95"):
        assert outcome.figures[f"stream_{name}"] == (seconds, level)


def test_thresholds_can_be_overridden():
    Path("a.jsonl").write_bytes(lines(*good_run(claude)))
    Path("b.jsonl").write_bytes(lines(claude.retry(429), *claude.end((30, 5))))

    def shown():
        found = figures(run_json("check", "a.jsonl", "b.jsonl")["health"])
        names = ("rate_limited", "input_tokens", "output_tokens", "duration_p95")
        return [found[f"stream_{name}"] for name in names]

    assert shown() == [(0.5, "amber"), (20, "green"), (4, "green"), (2, "green")]
    Path("wirevet.toml").write_text(
        "[override.llm.thresholds]\n"
        "max_rate_limited = 0.5\nmax_input_tokens = 19\nmax_output_tokens = 3\nmax_duration_p95 = 1"
    )
    assert shown() == [(0.5, "green"), (20, "amber"), (4, "amber"), (2, "amber")]


@pytest.mark.parametrize(
    "reply",
    [
        b"No final newline",
        TALK.encode(),
        b'{"type": "fruit", "error": null}\n',
        b'1. Like so:\n   ```json\n{"type": "tool_code"}\n   ```\n',
        b"~~~\nTraceback (most recent call last):\n~~~\n",
    ],
)
def test_text_mode_accepts_any_reply(reply):
    assert called("text", reply, exit_code=0) == (set(), "OK")


NOT_A_REPLY = {"not_only_reply", "stream_parse_fail"}


@pytest.mark.parametrize("agent", ALL, ids=lambda agent: agent.name)
def test_text_mode_rejects_chunks(agent):
    for chunk in good_run(agent):
        assert run("text", [b"```code``` is no fence", chunk]).found == NOT_A_REPLY, chunk


@pytest.mark.parametrize(
    ("line", "expected", "more"),
    [
        ({"error": "GEMINI_API_KEY not found"}, REFUSED, NOT_A_REPLY),
        ({"type": "error", "code": "RATE_LIMIT_EXCEEDED", "message": "No"}, LIMITED, NOT_A_REPLY),
        (b"Invalid API key", REFUSED, set()),
    ],
)
def test_text_mode_failures(line, expected, more):
    assert called("text", [line], exit_code=1) == (expected[0] | more, expected[1])
