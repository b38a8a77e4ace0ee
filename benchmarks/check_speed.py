"""`wirevet check` beside its peers and its last release: CPU time, wall time and peak memory."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import peers
import release
from logs import write_agent_run, write_reward_table, write_solves
from processes import WIREVET, Case, Usage, interleaved, meets
from ticks import write_ticks

OURS, SHARED, AJV, RELEASE = "wirevet check", "wirevet check --jobs 2", "Ajv loop", "the release"
TENFOLD = "ten times the lines"


def check(log: Path, rejections: int, *options: str, command: list[Path] = WIREVET) -> Case:
    return Case([*command, "check", log, "--format", "json", *options], rejections)


def show(title: str, usages: dict[str, Usage], base: Usage) -> None:
    print(f"\n{title}\n{'':26}{'CPU s':>8}{'wall s':>8}{'MiB':>8}   as a multiple of {OURS}")
    for name, (cpu, wall, mebibytes, _) in usages.items():
        ratios = f"{cpu / base.cpu:8.2f}{wall / base.wall:8.2f}{mebibytes / base.mebibytes:8.2f}"
        print(f"{name:26}{cpu:8.3f}{wall:8.3f}{mebibytes:8.1f}{ratios}", flush=True)


def against_peers(folder: Path, lines: int, runs: int, *, all_peers: bool) -> dict[str, Usage]:
    peers.write_schema(schema := folder / "schema.json")
    # Sourcemeta would stop at the first cut line.
    bad = write_solves(log := folder / "solves.jsonl", lines, cuts=False)
    cases = {
        OURS: check(log, bad),
        SHARED: check(log, bad, "--jobs", "2"),
        RELEASE: check(log, bad, command=release.command()),
        AJV: peers.ajv_loop(schema, log, bad),
        "orjson + jsonschema-rs": peers.python_loop("jsonschema-rs", schema, log, bad),
    }
    if all_peers:
        cases["sourcemeta"] = peers.sourcemeta(schema, log, bad)
        cases["json + jsonschema"] = peers.python_loop("jsonschema", schema, log, bad)
    usages = interleaved(cases, runs)
    with (long := folder / "long.jsonl").open("wb") as out:
        for _ in range(10):
            with log.open("rb") as part:
                shutil.copyfileobj(part, out)
    usages |= interleaved({TENFOLD: check(long, 10 * bad)}, 1)
    long.unlink()
    show(f"{lines:,} solver messages, {bad:,} bad, median of {runs}", usages, usages[OURS])
    return usages


def against_release(title: str, log: Path, bad: int, runs: int) -> dict[str, Usage]:
    cases = {OURS: check(log, bad), RELEASE: check(log, bad, command=release.command())}
    usages = interleaved(cases, runs)
    log.unlink()
    show(f"{title}, {bad:,} bad, median of {runs}", usages, usages[OURS])
    return usages


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=500_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--all-peers", action="store_true", help="the two slow ones too")
    arguments = parser.parse_args()
    lines, runs = arguments.lines, arguments.runs
    # For each input: its file, what writes it, and the target as a share of the release's time.
    inputs = {
        "start-up": ("one.jsonl", lambda path: write_solves(path, 1, bad_share=0), 1),
        "a Claude Code stream": ("agent.jsonl", lambda path: write_agent_run(path, lines), 0.4),
        "heartbeat ticks": ("ticks.csv", lambda path: write_ticks(path, lines) or 0, 0.5),
        "every line bad": ("bad.jsonl", lambda path: write_solves(path, lines, bad_share=1), 1),
        "a warning in one of ten": ("w.jsonl", lambda p: write_solves(p, lines, degenerate=0.1), 1),
        "a table of rewards": ("rewards.csv", lambda path: write_reward_table(path, lines), 1),
    }
    with tempfile.TemporaryDirectory() as name:
        solves = against_peers(Path(name), lines, runs, all_peers=arguments.all_peers)
        others = {}
        for title, (file, write, _) in inputs.items():
            log, repeats = Path(name, file), 10 * runs + 1 if title == "start-up" else runs
            others[title] = against_release(title, log, write(log), repeats)
    print()
    met = [meets("solves: CPU / the Ajv loop's", solves[OURS].cpu / solves[AJV].cpu, at_most=0.8)]
    for title, of in others.items():
        ratio = of[OURS].cpu / of[RELEASE].cpu
        met.append(meets(f"{title}: CPU / the release's", ratio, at_most=inputs[title][2]))
    ours = [solves[OURS], solves[SHARED], solves[TENFOLD], *(of[OURS] for of in others.values())]
    met.append(meets("peak MiB of any process", max(each.mebibytes for each in ours), at_most=60))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
