"""`wirevet check` beside its peers, interleaved: CPU time, wall time and peak memory."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import peers
from logs import write_agent_run, write_reward_table, write_solves
from processes import WIREVET, Case, Usage, interleaved, meets

OURS, SHARED, AJV, SOURCEMETA = "wirevet check", "wirevet check --jobs 2", "Ajv loop", "sourcemeta"
JSONSCHEMA, ALL_BAD, TENFOLD = "json + jsonschema", "every line bad", "ten times the lines"


def check(log: Path, rejections: int, *options: str) -> Case:
    return Case([*WIREVET, "check", log, "--format", "json", *options], rejections)


def show(title: str, usages: dict[str, Usage], base: Usage) -> None:
    print(f"\n{title}\n{'':26}{'CPU s':>8}{'wall s':>8}{'MiB':>8}   as a multiple of {OURS}")
    for name, (cpu, wall, mebibytes, _) in usages.items():
        ratios = f"{cpu / base.cpu:8.2f}{wall / base.wall:8.2f}{mebibytes / base.mebibytes:8.2f}"
        print(f"{name:26}{cpu:8.3f}{wall:8.3f}{mebibytes:8.1f}{ratios}", flush=True)


def against_peers(folder: Path, lines: int, runs: int) -> dict[str, Usage]:
    schema, log = folder / "schema.json", folder / "solves.jsonl"
    bad = write_solves(log, lines, cuts=False)  # sourcemeta would stop at the first cut line
    all_bad, clean = folder / "bad.jsonl", folder / "clean.jsonl"
    warned = folder / "warned.jsonl"
    cases = {
        OURS: check(log, bad),
        SHARED: check(log, bad, "--jobs", "2"),
        AJV: peers.ajv_loop(schema, log, bad),
        SOURCEMETA: peers.sourcemeta(schema, log, bad),
        JSONSCHEMA: peers.python_loop("jsonschema", schema, log, bad),
        "orjson + jsonschema-rs": peers.python_loop("jsonschema-rs", schema, log, bad),
        "orjson alone": peers.python_loop("orjson", schema, log, 0),
        "a warning in one of ten": check(warned, write_solves(warned, lines, degenerate=0.1)),
        "no line bad": check(clean, write_solves(clean, lines, bad_share=0)),
        ALL_BAD: check(all_bad, write_solves(all_bad, lines, bad_share=1)),
    }
    usages = interleaved(cases, runs)
    with (long := folder / "long.jsonl").open("wb") as out:
        for _ in range(10):
            with log.open("rb") as part:
                shutil.copyfileobj(part, out)
    usages |= interleaved({TENFOLD: check(long, 10 * bad)}, 1)
    long.unlink()
    show(f"{lines:,} solver messages, {bad:,} bad, median of {runs}", usages, usages[OURS])
    return usages


def start_up(folder: Path) -> dict[str, Usage]:
    write_solves(log := folder / "one.jsonl", 1, bad_share=0)
    script = peers.python_loop("jsonschema", folder / "schema.json", log, 0)
    usages = interleaved({OURS: check(log, 0), JSONSCHEMA: script}, 21)
    show("One message, median of 21", usages, usages[OURS])
    return usages


def other_inputs(folder: Path, lines: int, runs: int, base: Usage) -> None:
    run, table = folder / "agent.jsonl", folder / "rewards.csv"
    cases = {
        "an agent's stream": check(run, write_agent_run(run, lines)),
        "a table of three columns": check(table, write_reward_table(table, lines)),
    }
    show(f"{lines:,} lines of other kinds, 1% bad", interleaved(cases, runs), base)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=500_000)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        peers.write_schema((folder := Path(name)) / "schema.json")
        first = start_up(folder)
        of = against_peers(folder, arguments.lines, arguments.runs)
        other_inputs(folder, arguments.lines, arguments.runs, of[OURS])
    print()
    peak = max(of[name].mebibytes for name in (OURS, SHARED, ALL_BAD, TENFOLD))
    met = [
        meets("CPU time / the Ajv loop's", of[OURS].cpu / of[AJV].cpu, at_most=1.5),
        meets("CPU time / sourcemeta's", of[OURS].cpu / of[SOURCEMETA].cpu, at_most=1 / 3),
        meets("CPU time / the jsonschema loop's", of[OURS].cpu / of[JSONSCHEMA].cpu, at_most=0.05),
        meets(
            "wall time with --jobs 2 / the Ajv loop's", of[SHARED].wall / of[AJV].wall, at_most=1
        ),
        meets("peak MiB of any process", peak, at_most=60),
        meets("every line bad / none", of[ALL_BAD].cpu / of["no line bad"].cpu, at_most=10),
        meets("start-up / the script's", first[OURS].wall / first[JSONSCHEMA].wall, at_most=1.5),
    ]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
