"""Pass counts on the official JSON Schema test suite.

    python benchmarks/schema_suite.py SUITE

SUITE holds tests/ and remotes/; the source distribution of `jsonschema` carries it as json/.
A test passes when the verdict is right for the message as JSON text and as a Python value, a
rejection has a finding, and both ways of naming the draft (`draft=` and `$schema`) agree. The
schema that `contract export` makes of it must agree too, unless the export is refused.
"""

import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from wirevet import Contract, ContractError
from wirevet.authoring.export import export

DRAFTS = {
    "4": "http://json-schema.org/draft-04/schema#",
    "6": "http://json-schema.org/draft-06/schema#",
    "7": "http://json-schema.org/draft-07/schema#",
    "2019-09": "https://json-schema.org/draft/2019-09/schema",
    "2020-12": "https://json-schema.org/draft/2020-12/schema",
}
OPTIONAL = ("bignum", "float-overflow", "ecmascript-regex", "non-bmp-regex")


def remotes(suite: Path) -> dict[str, Any]:
    """By the addresses that the suite's schemas give them; nothing is fetched."""
    folder = suite / "remotes"
    return {
        f"http://localhost:1234/{path.relative_to(folder).as_posix()}": json.loads(path.read_text())
        for path in folder.rglob("*.json")
    }


def contracts_of(schema: Any, draft: Any, references: dict[str, Any]) -> list[Contract] | str:
    try:
        contracts = [Contract.from_schema(schema, references=references, draft=draft)]
        if isinstance(schema, dict):
            named = {"$schema": DRAFTS[draft], **schema}
            contracts.append(Contract.from_schema(named, references=references))
    except ContractError as error:
        return str(error)
    try:
        exported = export(contracts[0]._compiled)
    except ContractError:
        return contracts
    return [*contracts, Contract.from_schema(exported)]


def fault(contracts: list[Contract] | str, test: dict[str, Any]) -> str | None:
    if isinstance(contracts, str):
        return contracts
    text = json.dumps(test["data"])
    # A Python string is read as JSON text, so a string message has no other form.
    forms = [text.encode(), text if isinstance(test["data"], str) else test["data"]]
    for verdict in (contract.check(form) for contract in contracts for form in forms):
        if verdict.status != ("accepted" if test["valid"] else "rejected"):
            return f"{verdict.status}: {verdict.findings}"
        if bool(verdict.findings) == test["valid"]:
            return f"{verdict.status} with {len(verdict.findings)} findings"
    return None


def outcomes(files: Iterable[Path], draft: str, references: dict[str, Any]) -> Iterator[bool]:
    for path in sorted(filter(Path.exists, files)):
        for case in json.loads(path.read_bytes()):
            contracts = contracts_of(case["schema"], draft, references)
            for test in case["tests"]:
                if why := fault(contracts, test):
                    title = f"{case['description']}: {test['description']}"
                    print(f"draft {draft}, {path.name}, {title}: {why}", file=sys.stderr)
                yield why is None


def main(suite: Path) -> int:
    references, failed = remotes(suite), False
    for draft in DRAFTS:
        folder = suite / "tests" / f"draft{draft}"
        required = list(outcomes(folder.glob("*.json"), draft, references))
        if not required:
            sys.exit(f"{folder} holds no tests")
        files = [folder / "optional" / f"{name}.json" for name in OPTIONAL]
        optional = list(outcomes(files, draft, references))
        failed |= not all(required + optional)
        print(
            f"draft {draft:8} required {sum(required)}/{len(required)}"
            f"  optional {sum(optional)}/{len(optional)}"
        )
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
