"""OpenTelemetry's own SDKs export a good and a bad record of each signal to a real service."""

import json
import os
import shutil
import subprocess
from importlib import import_module
from pathlib import Path

import pytest
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from otlp_support import chat, counts_of
from support import WITH_HTTP, run, solve

NODE = Path(__file__).with_name("node")


def exporter(protocol, signal):
    module = import_module(f"opentelemetry.exporter.otlp.proto.{protocol}.{signal}_exporter")
    return getattr(module, f"OTLP{signal.replace('trace', 'span').title()}Exporter")()


def doctor_shows_both(service, source, cause):
    contracts = ("solver.complete", "telemetry.reward", "otel.genai")
    judged = {(name, status): 1 for name in contracts for status in ("accepted", "rejected")}
    assert counts_of(service, source) == judged | {("", "ignored"): 1}
    done = run("doctor", "--server", service.address, "--format", "json")
    indicators = json.loads(done.out)["indicators"]
    for name in ("search_conformance", "reward_conformance", "stream_validity"):
        assert [indicators[name][key] for key in ("source", "value", "samples")] == [source, 0.5, 2]
    assert cause in [each["code"] for each in indicators["search_conformance"]["causes"]]
    assert indicators["hindsight_credit"]["value"] == 0.125
    assert indicators["stream_input_tokens"]["value"] == 30
    assert done.returncode == 2


@pytest.mark.parametrize("protocol", ["grpc", "http"])
def test_python(start_service, monkeypatch, protocol):
    service = start_service(*WITH_HTTP)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://{service.ready[protocol]}")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip")
    resource = Resource({"service.name": "python"})

    logs = LoggerProvider(resource)
    logs.add_log_record_processor(BatchLogRecordProcessor(exporter(protocol, "log")))
    for body in (json.dumps(solve()), solve(terminationReason="goal"), "starting up"):
        logs.get_logger("solver").emit(body=body)

    meters = MeterProvider([PeriodicExportingMetricReader(exporter(protocol, "metric"))], resource)
    credit = meters.get_meter("trainer").create_gauge("hindsight_credit")
    credit.set(0.125, {"env_id": 0})
    credit.set(-1.0, {"env_id": 1})

    traces = TracerProvider(resource=resource)
    traces.add_span_processor(BatchSpanProcessor(exporter(protocol, "trace")))
    for tokens in (30, "thirty"):
        attributes = chat(usage__input_tokens=tokens)
        traces.get_tracer("agent").start_span("chat small", attributes=attributes).end()

    for provider in (logs, meters, traces):
        provider.shutdown()
    doctor_shows_both(service, "python", "invalid_enum")


def test_node(start_service):
    if not (shutil.which("node") and (NODE / "node_modules").is_dir()):
        assert not os.environ.get("CI_REQUIRES_ALL"), "Node's SDK is not installed"
        pytest.skip(f"Node's SDK is not installed: run `npm ci` in {NODE}")
    service = start_service(*WITH_HTTP)
    arguments = [f"http://{service.ready['http']}", json.dumps(solve())]
    subprocess.run(["node", NODE / "export.mjs", *arguments], check=True, timeout=120)
    doctor_shows_both(service, "node", "non_finite")
