"""What programs read: exit codes, JSON keys with their types, finding codes, routes and metrics."""

import json
import os
import re
import shlex
import sys
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

import yaml

import wirevet
from support import WITH_HTTP, Service, eventually, run
from wirevet_client import Client, ClientError

# Their keys are users' names, not the product's.
_MAPS = {
    "indicators",
    "sources",
    "history",
    "fields",
    "thresholds",
    "definitions",
    "finding_counts",
}
_OWN = "--contracts contracts"
_AGENT = f"-- {shlex.quote(sys.executable)} agent.py"

LOCAL = {
    "check": f"check {_OWN} traffic/orders.jsonl traffic/solves.jsonl --format json",
    "check clean": "check traffic/rewards.jsonl --format json",
    "check on warning": "check traffic/agent.jsonl --fail-on warning --format json",
    "check missing file": "check nowhere.jsonl",
    "check jsonl": "check traffic/agent.jsonl --format jsonl",
    "check broken": "check traffic/broken.jsonl --strict --max-message-bytes 300 --format json",
    "check table": f"check {_OWN} traffic/scales.csv --format json",
    "check unrecognised": "check traffic/ovens.jsonl --format json",
    "check cut gzip": "check traffic/cut.jsonl.gz --format json",
    "check coverage": f"check {_OWN} traffic/uncovered.jsonl --coverage --format json",
    "check sarif": "check traffic/solves.jsonl --format sarif",
    "check junit": "check traffic/solves.jsonl --format junit",
    "watch": f"watch --contract llm --format json --report - --sink watch.md {_AGENT} agent",
    "watch failing": f"watch --contract llm.mind-gemini --format json --report - "
    f"{_AGENT} failing-agent 1",
    "probe": f"probe --contract llm.mind-gemini --format json {_AGENT} agent",
    "doctor without a sink": "doctor --sink nowhere.md --format json",
    "contract list": "contract list --format json",
    "contract show": f"contract show shop.orders {_OWN} --format json",
    "contract lint": "contract lint contracts",
    "contract lint on warning": "contract lint contracts --fail-on warning",
    "contract diff": "contract diff contracts/shop.scales mended/shop.scales --require full "
    "--against traffic/scales.csv --format json",
    "contract diff schemas": "contract diff contracts/shop.scales/row.schema.json "
    "mended/shop.scales/row.schema.json --format json",
    "contract import-tele": "contract import-tele tele --out imported "
    "--sample traffic/ovens.jsonl --format json",
    "study rank": "study rank traffic/runs.csv --format json",
    "study envelope": "study envelope mines/trial-outcomes.csv --format json",
    "study replay": "study replay mines/step-traces.jsonl mines/trial-outcomes.csv --format json",
}
SERVED = {
    "send": "send traffic/solves.jsonl --server {address} --source solver --format json",
    "send jsonl": "send traffic/agent.jsonl --server {address} --format jsonl",
    "send clean": "send traffic/rewards.jsonl --server {address} --format json",
    "doctor": "doctor --server {address} --history --format json",
    "quarantine list": "quarantine list --store {store} --format jsonl",
    "quarantine replay": "quarantine replay --store {store} --dry-run --format json",
    "query": "query 'SELECT * FROM traffic' --store {store} --format jsonl",
    "query views": "query --store {store} --format json",
    "forget": "forget solver --store {store}",
}


def shape(value, place=""):
    """Each key by its path, the type that it holds, and every finding code."""
    if isinstance(value, dict):
        is_map = place.rpartition(".")[2] in _MAPS
        for key, each in value.items():
            yield from shape(each, f"{place}.{'*' if is_map else key}")
    elif isinstance(value, list):
        for each in value:
            yield from shape(each, f"{place}[]")
    elif value is not None:
        kind = {bool: "boolean", str: "string"}.get(type(value), "number")
        yield f"{place} {value if place.endswith(('.code', '.ruleId')) else kind}"
    if place:
        yield place


def _named(name, facts):
    return {f"{name}: {fact}" for fact in facts}


def _printed(name, command):
    arguments = shlex.split(command)
    done = run(*arguments)
    facts = {f"exits {done.returncode}"}
    if "jsonl" in arguments:
        facts |= set(shape([json.loads(line) for line in done.stdout.splitlines()]))
    elif "junit" in arguments:
        elements = ElementTree.fromstring(done.stdout).iter()
        facts |= {f"<{each.tag} {attribute}>" for each in elements for attribute in each.attrib}
    elif {"json", "sarif"} & {*arguments}:
        facts |= set(shape(json.loads(done.err if arguments[0] == "watch" else done.out)))
    return _named(name, facts)


def local_commands():
    for name, command in LOCAL.items():
        yield from _printed(name, command)
    published = json.loads(Path("watch.wirevet.json").read_text())
    del published["state"]  # private
    yield from _named("sink json", shape(published))
    block = r"<!-- wirevet:begin -->.*```yaml\n(.*?)```.*<!-- wirevet:end -->"
    document = re.search(block, Path("watch.md").read_text(), re.DOTALL)[1]
    yield from _named(
        "sink yaml", shape(json.loads(json.dumps(yaml.safe_load(document), default=str)))
    )
    report = wirevet.check_stream(Path("traffic/solves.jsonl"))
    yield from _named("Verdict.to_dict", shape([each.to_dict() for each in report.verdicts]))
    yield from _named("StreamReport.health", shape(report.health))


def service():
    with mock.patch.dict(os.environ, WIREVET_TOKENS="all-rights-0123456789 read write"):
        served = Service(Path("service"), *WITH_HTTP)
    try:
        with mock.patch.dict(os.environ, WIREVET_TOKEN="all-rights-0123456789"):
            yield from _named("serve", shape(served.ready))
            yield from _routes(served, {"Authorization": "Bearer all-rights-0123456789"})
            with Client(served.address) as client:
                yield from _named("Client.health", shape(client.health()))
                yield from _named("Client.history", shape({"history": eventually(client.history)}))
            for name, command in SERVED.items():
                yield from _printed(name, command.format(**vars(served)))
            views = json.loads(run("query", "--store", served.store, "--format", "json").out)
            for each in views:
                yield from (f"view {each['view']}: {c}" for c in each["columns"].split(", "))
        with Client(served.address) as client:
            try:
                client.health()
            except ClientError as error:
                yield f"Client without a token: {error.code}"
        yield f"serve: exits {served.stop()}"
    finally:
        served.kill()


def _routes(served, token):
    body = Path("traffic/broken.jsonl").read_bytes()
    options = "source=web&contract=telemetry.reward&all_verdicts=true&batch_id=1"
    for path, content, headers in [
        (f"/v1/validate?{options}", body, token),
        ("/v1/validate?dry_run=true", body, token),
        ("/v1/validate?source=keyed", body, token | {"Idempotency-Key": "1"}),
        ("/v1/validate?contract=nonesuch", body, token),
        ("/v1/validate?nonesuch=1", body, token),
        ("/v1/validate", body, {}),
        ("/health.json", None, token),
        ("/healthz", None, {}),
        ("/", None, token),
        ("/metrics", None, token),
    ]:
        response = served.fetch(path, content, headers)
        facts = {f"status {response.status}", *shape(getattr(response, "json", None))}
        yield from _named(f"{'POST' if content else 'GET'} {path}", facts)
    for metric, labels in re.findall(r"^(wirevet_\w+)(.*)", response.text, re.MULTILINE):
        yield f"metric {metric}"
        yield from (f"metric {metric} by {label}" for label in re.findall(r'(\w+)="', labels))
