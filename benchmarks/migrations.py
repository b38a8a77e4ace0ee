"""What migrations cost `wirevet check`, in CPU time, and how fast `wirevet convert` is."""

import argparse
import json
import random
import sys
import tempfile
from pathlib import Path

import release
from logs import write_solves
from processes import WIREVET, Case, interleaved, measure, meets

CONTRACT = """\
format_version = 2
name = "solver.complete"
extends = "solver.complete"
versioned.schemas = { 2 = "v2.schema.json" }

[[migration]]
from = 1
to = 2
rename = { pctSameH = "modalHShare" }
add = { elapsedMs = 0 }
remove = { fMin = 0 }
down = { terminationReason = { timeout = "max_nodes" } }
"""
PLAIN, RELEASE = "no migration", "no migration, the release"
SHARES = {"version 1": 0, "version 2": 1, "both, shuffled": 0.5}


def write_contract(folder: Path) -> None:
    first = Path(__file__).parent.parent / "schemas/solver.complete/v1.schema.json"
    schema = json.loads(first.read_text().replace("pctSameH", "modalHShare"))
    schema["required"][schema["required"].index("fMin")] = "elapsedMs"
    schema["properties"]["elapsedMs"] = schema["properties"].pop("fMin")
    schema["properties"]["terminationReason"]["enum"].append("timeout")
    folder.mkdir()
    (folder / "v2.schema.json").write_text(json.dumps(schema))
    (folder / "contract.toml").write_text(CONTRACT)


def write_upgraded(old: Path, new: Path, share: float) -> None:
    """The same solves, faults included, with a share of them from upgraded producers."""
    chance = random.Random(1)
    with old.open() as lines, new.open("w") as out:
        for line in lines:
            if chance.random() < share:
                tagged = line.replace('Version": 1', 'Version": 2').replace("fMin", "elapsedMs")
                out.write(tagged.replace("pctSameH", "modalHShare"))
            else:
                out.write(line)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=300_000)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, solves = Path(name, "solver"), Path(name, "solves.jsonl")
        write_contract(folder)
        bad, check = write_solves(solves, arguments.lines), ("check", "--format", "json")
        cases = {
            PLAIN: Case([*WIREVET, *check, solves], bad),
            RELEASE: Case([*release.command(), *check, solves], bad),
        }
        for title, share in SHARES.items():
            write_upgraded(solves, log := Path(name, f"{share}.jsonl"), share)
            cases[title] = Case([*WIREVET, *check, log, "--contracts", folder], bad)
        usages = interleaved(cases, arguments.runs)
        write_solves(solves, count := arguments.lines // 10, bad_share=0)
        converted = measure([*WIREVET, "convert", "--to", 2, solves, "--contracts", folder])
        assert converted.output.count(b'"modalHShare"') == count, converted.output[-500:]
    print(f"{arguments.lines:,} solver messages, {bad:,} bad, median of {arguments.runs}")
    for title, usage in usages.items():
        print(f"{title:28}{usage.cpu:8.3f} CPU s")
    print(f"wirevet convert: {count / converted.cpu:,.0f} messages a CPU second\n")
    plain = usages[PLAIN].cpu
    met = [meets("no migration / the release", plain / usages[RELEASE].cpu, at_most=1)]
    met += [meets(f"{e} / no migration", usages[e].cpu / plain, at_most=1.2) for e in SHARES]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
