import gzip
import io
import json
import re
import select
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import WIREVET, lines, run, say, solve, write_contract
from wirevet.cli import checking, inputs, jobs
from wirevet.contracts.catalog import Catalog
from wirevet.engine.options import Options
from wirevet.health.aggregator import HealthAggregator
from wirevet.health.overview import overview
from wirevet.reports.json_formats import JsonLinesReport

CATALOG = Catalog()
SOLVES = [solve(), solve(pctSameH=0.9), solve(hMin="0"), {"type": "pong"}]
REWARDS = [{"hindsight_credit": each} for each in (0, 0.125, 0.25, -1)]
CHUNKS = [say(), {"type": "tool_code", "name": "a", "args": {}}, {"type": "result"}]
NOISE = [b"", b"  ", b'{"type": "comp', b"noise", b"x" * 900, b'{"type": "pong"}\r']


def outcome(check_each, files, *more):
    report, aggregator = (
        JsonLinesReport(io.StringIO()),
        HealthAggregator(CATALOG.find, whole_input=True),
    )
    options = Options(max_bytes=800, all_verdicts=True)
    named = inputs.Inputs(files, show_progress=False)
    for evidence in check_each(named, CATALOG.choose(None), options, report, *more):
        aggregator.record("default", evidence, 0)
    indicators = overview(aggregator.readings(0)).to_dict()["indicators"]
    figures = {name: (i["value"], i["samples"], i["reason"]) for name, i in indicators.items()}
    return report.out.getvalue(), report.counts, figures


def inputs_of(messages):
    return st.tuples(
        st.lists(st.sampled_from(messages * 3 + NOISE), max_size=80),
        st.sampled_from(["utf-8", "utf-8", "utf-8-sig", "utf-16"]),
        st.booleans(),
    )


@settings(max_examples=60)
@given(st.lists(st.one_of(*map(inputs_of, (SOLVES, REWARDS, CHUNKS))), min_size=1, max_size=3))
def test_several_processes_give_what_one_does(files):
    names = []
    for messages, encoding, ends_well in files:
        names.append(f"{len(names)}.jsonl")
        text = lines(*messages).decode()
        Path(names[-1]).write_bytes((text if ends_well else text[:-3]).encode(encoding))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("wirevet.inputs.files.PIECE_BYTES", 150)
        patch.setattr(jobs, "SMALL_INPUT_BYTES", 400)
        patch.setattr(jobs, "BLOCK_BYTES", 200)
        assert outcome(jobs.check_each, names, 2) == outcome(checking.check_each, names)


@pytest.mark.parametrize(
    ("toml", "follows"),
    [
        ('when = "a > 1"', False),
        ('when = "accepted > 1"\nat = "end"\nonce = true', False),
        ('when = "a > 1"\nonce = true', True),
        ('when = "repeated(a)"', True),
        ('when = "remembered(a > prev.a)"', True),
    ],
)
def test_a_contract_knows_whether_order_matters(toml, follows):
    rule = f'[[rule]]\ncode = "c"\nseverity = "info"\nmessage = "m"\n{toml}'
    assert Catalog([write_contract("mine", rule)])["mine"].follows_order is follows


def test_the_command_prints_the_same_for_a_large_file():
    Path("a.gz").write_bytes(gzip.compress(lines(*SOLVES) * 5000, 1))
    Path("b.jsonl").write_bytes(lines(*CHUNKS))
    one, two = (run("check", "a.gz", "b.jsonl", "--format=json", "--jobs", n) for n in (1, 2))
    assert json.loads(two.out)["summary"]["messages"] == 20_003
    timeless = [re.sub(r'"(updated_at|since)": .*', "", each.out) for each in (one, two)]
    assert (timeless[0], one.returncode) == (timeless[1], two.returncode)


def test_a_pipe_is_still_checked_live():
    command = [*WIREVET, "check", "--jobs", "2", "--format", "jsonl"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(lines(solve()))
        process.stdin.flush()
        assert select.select([process.stdout], [], [], 60)[0]
        assert json.loads(process.stdout.readline())["status"] == "accepted"
