"""otel.genai, on the spans that a real instrumentation library makes of calls to a mock."""

import json
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import openai
import pytest
from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.instrumentation._semconv import _OpenTelemetrySemanticConventionStability
from opentelemetry.instrumentation.openai_v2 import OpenAIInstrumentor
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import SimpleLogRecordProcessor
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from otlp_support import all_that_is_kept, chat, counts_of, export, health_of, pairs, span, spans
from support import WITH_HTTP, figures, lines, run_json, run_jsonl, write_contract

PROMPT = "my-very-private-question"
ANSWER = "my-very-private-answer"
USAGE = {"prompt_tokens": 30, "completion_tokens": 8, "total_tokens": 38}


class Provider(BaseHTTPRequestHandler):
    """The model's name is a finish reason, or a status whose error repeats the request."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        model, said = request["model"], {"role": "assistant", "content": ANSWER}
        choice = {"index": 0, "finish_reason": model, "message": said, "delta": said}
        reply = {"id": "r1", "model": model, "created": 1, "choices": [choice], "usage": USAGE}
        if model.isdecimal():
            reply = {"error": {"message": f"cannot serve {request['messages']}"}}
        text, kind = json.dumps(reply), "application/json"
        if request.get("stream"):
            text, kind = f"data: {text}\n\ndata: [DONE]\n\n", "text/event-stream"
        self.send_response(int(model) if model.isdecimal() else 200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def provider():
    with HTTPServer(("127.0.0.1", 0), Provider) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server.server_port
        server.shutdown()


@pytest.fixture(params=["latest", "older"])
def instrumented(request, start_service, monkeypatch):
    """With prompts captured: on spans by the latest conventions, and in logs by the older."""
    service, is_latest = start_service(*WITH_HTTP), request.param == "latest"
    opt_in = "gen_ai_latest_experimental" if is_latest else ""
    monkeypatch.setenv("OTEL_SEMCONV_STABILITY_OPT_IN", opt_in)
    monkeypatch.setattr(_OpenTelemetrySemanticConventionStability, "_initialized", False)
    capture = "span_and_event" if is_latest else "true"
    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", capture)
    url, resource = f"http://{service.ready['http']}", Resource({"service.name": "agent"})
    traces, logs = TracerProvider(resource=resource), LoggerProvider(resource)
    traces.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter(f"{url}/v1/traces")))
    traces.add_span_processor(SimpleSpanProcessor(made := InMemorySpanExporter()))
    logs.add_log_record_processor(SimpleLogRecordProcessor(OTLPLogExporter(f"{url}/v1/logs")))
    OpenAIInstrumentor().instrument(tracer_provider=traces, logger_provider=logs)
    yield service, made, is_latest
    OpenAIInstrumentor().uninstrument()
    traces.shutdown()
    logs.shutdown()


def ask(port, model, *, stream=False):
    client = openai.OpenAI(base_url=f"http://127.0.0.1:{port}/v1", api_key="none", max_retries=0)
    messages = [{"role": "user", "content": PROMPT}]
    with client, suppress(openai.APIError):
        reply = client.chat.completions.create(model=model, messages=messages, stream=stream)
        return list(reply)


def test_real_spans_feed_the_llm_indicators_and_leave_no_prompt(instrumented, provider):
    service, made, is_latest = instrumented
    ask(provider, "stop")
    ask(provider, "stop", stream=True)
    health = health_of(service, "agent")
    assert {level for _, level in health.values()} == {"green"}
    assert (health["stream_input_tokens"][0], health["stream_output_tokens"][0]) == (30, 8)
    assert health["stream_duration_p95"][0] > 0
    attributes = dict(made.get_finished_spans()[0].attributes)
    assert ("gen_ai.provider.name" in attributes) == (PROMPT in str(attributes)) == is_latest

    def connectivity_after(model, port=provider):
        ask(port, model)
        return health_of(service, "agent")["api_connectivity"][0]

    models = ["length", "400", "429", "401", "content_filter", "503"]
    assert list(map(connectivity_after, models)) == ["OK", "OK", "WARN", "ERROR", "OK", "WARN"]
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert connectivity_after("stop", deaf.getsockname()[1]) == "ERROR"
    health = health_of(service, "agent")
    assert health["stream_validity"] == (1, "green")
    assert health["stream_completion"] == (pytest.approx(4 / 9), "red")
    assert health["stream_rate_limited"] == (pytest.approx(1 / 9), "amber")
    assert health["stream_replies"] == (0.5, "amber")
    assert {name for name, _ in counts_of(service, "agent")} <= {"otel.genai", ""}

    attributes = {k: list(v) if type(v) is tuple else v for k, v in attributes.items()}
    broken = attributes | {"gen_ai.usage.input_tokens": -1, "some.library.input": PROMPT}
    status = {"code": 2, "message": PROMPT}
    rejected, message = export(service, spans(span(broken, status=status)), "grpc")
    assert rejected == 1 and "input_tokens must be at least 0" in message
    [record] = run_jsonl("quarantine", "list", "--store", service.store)
    kept = json.loads(record["message"])
    assert (kept["gen_ai.request.model"], kept["some.library.input"]) == ("stop", "[private]")
    everything = all_that_is_kept(service)
    assert b"some.library.input" in everything and b"my-very-private" not in everything


def test_a_users_contract_that_takes_a_span_leaves_its_prompt_private(start_service, tmp_path):
    jobs = tmp_path / "jobs"

    def write_jobs(**properties):
        toml = """detect = "meta('name') == 'job.run'"\nschema = "v1.schema.json"\n"""
        write_contract(jobs, f'{toml}private = ["!job.*"]', v1={"properties": properties})
        file = jobs / "contract.toml"
        file.write_text(file.read_text().replace("format_version = 1", "format_version = 2"))

    write_jobs(**{"job.id": {"type": "string"}, "question": {"type": "integer"}})
    service = start_service(*WITH_HTTP, "--contracts", jobs)
    good = [span(chat(prompt=PROMPT) | {"job.id": "a"}, name="job.run") for _ in range(300)]
    bad = span(chat() | {"job.id": 7, "question": PROMPT}, name="job.run")
    request = spans(*good, bad, span({"job.id": 8, "queue": "slow"}, name="job.run"))
    resource = request["resourceSpans"][0]["resource"]
    assert export(service, request, "grpc")[0] == 2
    resource["attributes"] += pairs({"process.command_args": ["ask", PROMPT]})
    request["resourceSpans"][0]["scopeSpans"][0]["spans"] = [span(chat(provider__name=None))]
    assert export(service, request, "grpc")[0] == 1

    both, only_job, call = run_jsonl("quarantine", "list", "--store", service.store)
    kept = json.loads(both["message"])
    assert (both["contract"], kept["job.id"], kept["question"]) == ("jobs", 7, "[private]")
    assert json.loads(only_job["message"]) == {"job.id": 8, "queue": "slow"}
    assert call["metadata"]["resource"] == {"service.name": "agent"}
    assert b"my-very-private" not in all_that_is_kept(service)

    write_jobs(question={"maxLength": 10})  # which the placeholder would pass
    replayed = run_json("quarantine", "replay", "--store", service.store, "--contracts", jobs)
    assert replayed["summary"]["accepted"] == 1


def test_spans_around_a_call_add_no_tokens_and_no_outage():
    agent = chat(operation__name="invoke_agent", usage__input_tokens=9000)
    tool = {"gen_ai.operation.name": "execute_tool", "error.type": "401"}
    request = spans(span(chat()), span(tool, status={"code": 2}), span(agent, seconds=600))
    health = run_json("check", stdin=lines(request))["health"]
    assert health["level"] == "green"
    found = figures(health)
    assert (found["stream_input_tokens"][0], found["stream_duration_p95"][0]) == (30, 1.5)
