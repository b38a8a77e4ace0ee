"""Contracts with several versions, for the tests of migrations."""

import json

from support import ROOT
from wirevet.contracts.catalog import Catalog
from wirevet.engine.options import Options
from wirevet.engine.session import check_message

NUMBER, WHOLE, TEXT = ({"type": name} for name in ("number", "integer", "string"))

STEP = "[[migration]]\nfrom = 1\nto = 2\n"
SOLVER_MIGRATION = """
[[migration]]
from = 1
to = 2
rename = { pctSameH = "modalHShare" }
add = { elapsedMs = 0 }
down = { terminationReason = { timeout = "max_nodes" } }
"""


def fields(*, optional=(), closed=False, **properties):
    required = [name for name in properties if name not in optional]
    schema = {"type": "object", "required": required, "properties": properties}
    return schema | ({"additionalProperties": False} if closed else {})


def write_versions(folder, toml, *schemas, versioned="", format_version=2):
    """A contract `mine`, whose field `v` gives the version and is 1 by default."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, schema in enumerate(schemas, 1):
        (folder / f"v{number}.json").write_text(json.dumps(schema))
    listed = ", ".join(f'{n} = "v{n}.json"' for n in range(1, len(schemas) + 1))
    table = f'versioned = {{ field = "v", default = 1, schemas = {{ {listed} }}{versioned} }}'
    head = f'format_version = {format_version}\nname = "mine"\n{table}\n'
    (folder / "contract.toml").write_text(head + toml)
    return folder


def write_solver_v2(folder, toml=SOLVER_MIGRATION, *, versioned="", format_version=2):
    """`solver.complete` with a rename, a new required field and a new enum value."""
    text = (ROOT / "schemas/solver.complete/v1.schema.json").read_text()
    schema = json.loads(text.replace("pctSameH", "modalHShare"))
    schema["required"].append("elapsedMs")
    schema["properties"]["elapsedMs"] = NUMBER
    schema["properties"]["terminationReason"]["enum"].append("timeout")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "v2.schema.json").write_text(json.dumps(schema))
    (folder / "contract.toml").write_text(
        f'format_version = {format_version}\nname = "solver.complete"\n'
        'extends = "solver.complete"\n'
        f'[versioned]\nschemas = {{ 2 = "v2.schema.json" }}\n{versioned}\n{toml}'
    )
    return folder


def solve(version, share=0.25, **changes):
    section = {"nodesExpanded": 40, "frontierPeak": 9, "hMin": 0, "hMax": 6, "hMean": 2.5}
    section |= {"hVariance": 1.5, "fMin": 6, "fMax": 9, "branchingEstimate": 2}
    section |= {"terminationReason": "goal_found", "searchHealthVersion": version}
    section |= {"pctSameH": share} if version == 1 else {"modalHShare": share, "elapsedMs": 7}
    section |= changes
    solved = section["terminationReason"] == "goal_found"
    return {"type": "complete", "solved": solved, "metrics": {"searchHealth": section}}


def selector_for(folder):
    catalog = Catalog([folder])
    return catalog.choose(catalog.own_names[0])


def verdict_of(selector, message, to=None):
    raw = message if isinstance(message, bytes) else json.dumps(message).encode()
    return check_message(selector, Options(all_verdicts=True, convert_to=to), raw)


def converted(selector, message, to):
    verdict = verdict_of(selector, message, to)
    assert verdict.converted is not None, verdict.findings
    return json.loads(verdict.converted)
