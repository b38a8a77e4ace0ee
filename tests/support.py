"""Helpers for tests: real processes, and messages to feed them."""

import http.client
import json
import os
import subprocess
import time
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import urlencode

import warm_start

ROOT = Path(__file__).resolve().parent.parent
WITH_HTTP = ("--http", "127.0.0.1:0")
WIREVET = [warm_start.PYTHON, "-m", "wirevet"]


def run(*arguments, stdin=b"", **options):
    arguments = [str(each) for each in arguments]
    if warm_start.is_possible() and not options:
        done = warm_start.run(arguments, stdin, timeout=120)
    else:
        command = [*WIREVET, *arguments]
        done = subprocess.run(command, input=stdin, capture_output=True, timeout=120, **options)
    done.out, done.err = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
    assert "Traceback" not in done.err, done.err
    return done


def run_json(*arguments, **options):
    return json.loads(run(*arguments, "--format", "json", **options).out)


def run_jsonl(*arguments, **options):
    return [
        json.loads(x) for x in run(*arguments, "--format", "jsonl", **options).stdout.splitlines()
    ]


def eventually(probe, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.03)
    return result


class Service:
    """A real `wirevet serve` process."""

    def __init__(self, folder, *arguments):
        folder.mkdir(parents=True, exist_ok=True)
        arguments = [str(each) for each in arguments]
        given = arguments.index("--sink") + 1 if "--sink" in arguments else None
        self.sink = Path(arguments[given]) if given else folder / "health.md"
        self.log = folder / "log"
        command = ["serve", "--listen", "127.0.0.1:0", "--sink", str(self.sink), *arguments]
        if "--store" not in arguments:
            command += ["--store", str(folder / "store.db")]
        self.store = command[command.index("--store") + 1]
        with self.log.open("wb") as log:
            if warm_start.is_possible():
                self.process = warm_start.Process(command, stderr=log)
            else:
                command = [*WIREVET, *command]
                self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log)
        ready = self.process.stdout.readline()
        assert ready, self.log.read_text()
        self.ready = json.loads(ready)
        self.address = self.ready["grpc"]

    def published(self):
        return json.loads(self.sink.with_suffix(".wirevet.json").read_text())

    def connection(self, tls=None):
        """To a service that was started with --http."""
        if tls:
            return http.client.HTTPSConnection(self.ready["http"], timeout=30, context=tls)
        return http.client.HTTPConnection(self.ready["http"], timeout=30)

    def fetch(self, path, body=None, headers=(), tls=None):
        with closing(self.connection(tls)) as connection:
            connection.request("GET" if body is None else "POST", path, body, dict(headers))
            response = connection.getresponse()
            response.text = response.read().decode()
        if response.headers.get_content_type() == "application/json":
            response.json = json.loads(response.text)
        return response

    def post(self, body, headers=(), **parameters):
        return self.fetch(f"/v1/validate?{urlencode(parameters)}", body, headers)

    def stop(self):
        self.process.terminate()
        return self.process.wait(30)

    def discard(self):
        """After a test. Coverage is saved only on a clean exit."""
        if "COVERAGE_PROCESS_CONFIG" in os.environ:
            self.process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(3)
        self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()


def lines(*messages):
    encoded = (each if isinstance(each, bytes) else json.dumps(each).encode() for each in messages)
    return b"".join(each + b"\n" for each in encoded)


def codes(outcome):
    findings = getattr(outcome, "all_findings", None) or outcome.findings
    return [finding.code for finding in findings]


def figures(health):
    return {name: (each["value"], each["level"]) for name, each in health["indicators"].items()}


def write_contract(folder, toml, **schemas):
    """`v1={...}` becomes v1.schema.json."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "contract.toml").write_text(f'format_version = 1\nname = "{folder.name}"\n{toml}')
    for name, schema in schemas.items():
        (folder / f"{name}.schema.json").write_text(json.dumps(schema))
    return folder


ABSENT = object()


def solve(**changes):
    health = {
        "searchHealthVersion": 1,
        "nodesExpanded": 80,
        "frontierPeak": 31,
        "hMin": 0,
        "hMax": 9,
        "hMean": 4.5,
        "hVariance": 6.25,
        "fMin": 9,
        "fMax": 14,
        "pctSameH": 0.2,
        "terminationReason": "goal_found",
        "branchingEstimate": 2.5,
    } | changes
    health = {key: value for key, value in health.items() if value is not ABSENT}
    return {"type": "complete", "metrics": {"searchHealth": health}}


def say(text="Hello."):
    return {"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}}
