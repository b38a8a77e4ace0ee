"""The same files give the same verdicts and the same health, whichever way they come in."""

import gzip
import json
import random
from itertools import accumulate
from pathlib import Path

import pytest

import wirevet
from support import ABSENT, WITH_HTTP, Service, lines, say, solve, write_contract
from wirevet.cli.main import _run

JOBS = """
detect = "job != null"
schema = "job.schema.json"
[values]
seconds = {}
[[indicator]]
name = "slow_jobs"
representation = "float_0_1"
value = "share(seconds > 5)"
worst = "highest"
green = "value < 0.2"
[[indicator]]
name = "longest_job"
representation = "float"
per = "stream"
value = "max(seconds)"
worst = "highest"
green = "value < 6"
[[indicator]]
name = "last_job"
representation = "enum"
value = "last(job)"
green = "value != 'build'"
"""
JOB = {"required": ["job", "seconds"], "properties": {"seconds": {"type": "number", "minimum": 0}}}


@pytest.fixture(scope="module")
def contracts(tmp_path_factory):
    return write_contract(tmp_path_factory.mktemp("contracts") / "jobs", JOBS, job=JOB).parent


@pytest.fixture(scope="module")
def service(tmp_path_factory, contracts):
    service = Service(tmp_path_factory.mktemp("service"), *WITH_HTTP, "--contracts", contracts)
    yield service
    service.kill()


@pytest.fixture
def command(capsys):
    """Gives the exit code and the output, without the cost of a process."""

    def run(*arguments):
        code = _run([*map(str, arguments)])
        return code, capsys.readouterr().out

    return run


def solves(chance, count, bad):
    faults = [{"hMin": ABSENT}, {"terminationReason": "goal"}, {"pctSameH": 0.9}]
    return [solve(**chance.choice(faults) if bad() else {}) for _ in range(count)]


def rewards(chance, count, bad):
    return [
        {"hindsight_credit": -1 if bad() else chance.choice([0, 0.05, 0.1]), "scaffold_count": 2}
        for _ in range(count)
    ]


def jobs(chance, count, bad):
    longest = chance.choice([3, 5.5, 9])
    names = ["build", "tést", "deploy"]
    return [
        {"job": chance.choice(names), "seconds": -1 if bad() else chance.uniform(0, longest)}
        for _ in range(count)
    ]


def ticks(chance, count, bad):
    jitter = chance.choice([0.01, 0.3])
    intervals = [abs(int(chance.gauss(1, jitter) * 10**6)) for _ in range(count)]
    return [
        {"tick_number": n, "elapsed_ns": elapsed, "tick_interval_ns": "x" if bad() else interval}
        for n, (interval, elapsed) in enumerate(zip(intervals, accumulate(intervals), strict=True))
    ]


def replies(chance, count, bad):
    faults = [{"error": "GEMINI_API_KEY not found"}, {"type": "assistant"}]
    return [chance.choice(faults) if bad() else say() for _ in range(count)]


def strangers(chance, count, bad):
    return [{"hello": n} for n in range(count)]


PRODUCERS = {
    solves: "solver.complete",
    rewards: "telemetry.reward",
    jobs: "jobs",
    ticks: "telemetry.heartbeat-tick",
    replies: "llm.mind-gemini",
    strangers: None,
}


def as_text(chance, messages):
    shape = chance.choice(["lines", "lines", "damaged lines", "array", "document", "table"])
    is_flat = messages and all(dict not in map(type, each.values()) for each in messages)
    if shape == "table" and is_flat:
        rows = [messages[0], *(each.values() for each in messages)]
        separator = chance.choice(",;\t")
        return "".join(separator.join(map(str, row)) + "\n" for row in rows)
    if shape == "array":
        return json.dumps(messages, indent=chance.choice([None, 2]), ensure_ascii=False)
    if shape == "document" and messages:
        return json.dumps(messages[0], indent=2)
    texts = [json.dumps(each, ensure_ascii=False) for each in messages]
    if shape == "damaged lines":
        texts = [chance.choice([each] * 8 + [each[:-3], "", "junk"]) for each in texts]
    return "\n".join(texts) + chance.choice(["", "\n"])


def as_saved(chance, text):
    text = text.replace("\n", chance.choice(["\n", "\n", "\r\n"]))
    data = text.encode(chance.choice(["utf-8"] * 4 + ["utf-8-sig", "utf-16", "cp1252"]))
    return gzip.compress(data) if chance.random() < 0.25 else data


def some_files(chance):
    """Their names, and the contract to name for them, if any."""
    producers = chance.sample(list(PRODUCERS), chance.choice([1, 1, 2]))
    names = [f"file{number}" for number in range(chance.randint(1, 4))]
    for name in names:
        count, share = chance.choice([0, 1, 3, 30, 30, 250]), chance.choice([0, 0, 0.03, 0.5])
        messages = chance.choice(producers)(chance, count, lambda: chance.random() < share)  # noqa: B023
        Path(name).write_bytes(as_saved(chance, as_text(chance, messages)))
    return names, chance.choice([None, PRODUCERS[producers[0]]])


def rounded(value):
    """A sum depends, in its last digits, on where its input was cut."""
    return float(f"{value:.9g}") if isinstance(value, float) else value


def in_full(health):
    keys = ("value", "level", "samples", "reason", "display", "causes")
    shown = health["indicators"].items()
    return health["level"], {name: [rounded(each[key]) for key in keys] for name, each in shown}


def of_source(health, source):
    shown = {name: each["sources"].get(source) for name, each in health["indicators"].items()}
    return {name: (rounded(each["value"]), each["level"]) for name, each in shown.items() if each}


def comparable(report):
    report = json.loads(json.dumps(report), parse_float=lambda text: rounded(float(text)))
    for each in (*report["findings"], *report["streams"]):
        each["file"] = "" if len(report["streams"]) == 1 else each["file"]
    return report | {"health": in_full(report["health"])}


@pytest.mark.parametrize("seed", range(25))
def test_every_front_end_gives_the_verdicts_and_health_of_check(seed, service, contracts, command):
    files, contract = some_files(random.Random(seed))
    chosen = ("--contract", contract) if contract else ()
    local, remote = ("--contracts", contracts), ("--server", service.address)

    def report(*arguments):
        code, output = command(*arguments, *chosen, "--format", "json")
        return code, json.loads(output)

    code, checked = report("check", *files, *local)
    for how in (("--dry-run",), ("--source", f"sent{seed}")):
        sent = report("send", *files, *remote, *how)
        assert (sent[0], comparable(sent[1])) == (code, comparable(checked))

    def verdicts(*arguments):
        output = command(*arguments, *files, *chosen, "--format", "jsonl")[1]
        parse = json.JSONDecoder(parse_float=lambda text: rounded(float(text))).decode
        return [parse(line) for line in output.splitlines()]

    listed = verdicts("check", *local)
    assert verdicts("send", *remote, "--dry-run") == listed

    for name in files:
        code, alone = report("check", name, *local)
        posted = service.post(
            Path(name).read_bytes(), source=f"posted{seed}", group="g", contract=contract or ""
        )
        assert comparable(posted.json) == comparable(alone)
        called = wirevet.check_stream(Path(name), contract, contracts=contracts)
        assert (bool(called), in_full(called.health)) == (code == 0, in_full(alone["health"]))
        assert [(v.line, v.status, [f.message for f in v.findings]) for v in called.verdicts] == [
            (each["line"], each["status"], [f["message"] for f in each["findings"]])
            for each in listed
            if each["file"] == name and each["kind"] == "message"
        ]

    doctor = json.loads(command("doctor", *remote, "--format", "json")[1])
    expected = of_source(checked["health"], "default")
    assert of_source(doctor, f"sent{seed}") == of_source(doctor, f"posted{seed}") == expected


def test_send_pools_its_files_and_the_worst_stream_counts(service, command):
    Path("slow").write_bytes(lines({"job": "a", "seconds": 9}))
    Path("quick").write_bytes(lines(*[{"job": "b", "seconds": 1}] * 99))
    remote = ("--server", service.address, "--format", "json")

    def send(*files):
        sent = json.loads(command("send", *files, "--source", "ci", *remote)[1])["health"]
        doctor = json.loads(command("doctor", *remote)[1])
        return of_source(sent, "ci"), of_source(doctor, "ci")

    for shown in send("slow", "quick"):
        assert (shown["slow_jobs"], shown["longest_job"]) == ((0.01, "green"), (9, "red"))
    for shown in send("quick"):  # another input, whose streams replace those of the last
        assert shown["longest_job"] == (1, "green")


def test_the_python_calls_give_a_source_its_weight_as_check_does(command):
    Path("wirevet.toml").write_text("[sources.default]\nweight = 0.25\n")
    Path("log").write_bytes(lines(solve(), solve(hMin=ABSENT)))
    checked = json.loads(command("check", "log", "--format", "json")[1])["health"]
    assert checked["indicators"]["search_conformance"]["value"] == 0.875
    for called in (wirevet, wirevet.Contract.load("solver.complete")):
        assert in_full(called.check_stream(Path("log")).health) == in_full(checked)
