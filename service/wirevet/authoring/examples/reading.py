"""Reading a contract's examples: inputs, each with the findings that are expected."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wirevet.authoring.examples.expected import ExpectedFinding, expected_findings
from wirevet.contracts.loading.definition import Definition
from wirevet.contracts.loading.toml_files import read_toml, require_layout
from wirevet.inputs.files import read_file
from wirevet.model.ending import Ending
from wirevet.model.errors import ContractError, InputError
from wirevet.text.quoting import quote

FOLDER_NAME = "examples"

_LAYOUT = Path(__file__).with_name("layout.schema.json")
_INPUTS = ("message", "stream", "file")
_FOR_STREAMS = ("request", "rejected", "ignored", "stall", "one_shot", "end")


@dataclass(frozen=True)
class Example:
    """One test case of a contract: an input and its expected result."""

    name: str
    path: Path
    """The file that declares it."""
    data: bytes
    alone: bool = False
    """Whether it is one message, to which no stream rule applies."""
    codes: list[ExpectedFinding] = field(default_factory=list)
    rejected: int = 0
    ignored: int = 0
    stall: float | None = None
    one_shot: bool = False
    ending: Ending = field(default_factory=Ending)
    checks_info: bool = True
    request: dict[str, Any] | None = None
    """The body of the request that the stream answers."""


def folder_of(definition: Definition) -> Path:
    return definition.path.parent / FOLDER_NAME


def read_examples(definition: Definition) -> list[Example]:
    """Read all examples. An input file that no TOML table names must simply be healthy."""
    for base in definition.lineage:
        if base.abstract and _files(folder_of(base)):
            raise ContractError(
                f"{folder_of(base)}: an abstract contract runs no examples; "
                "move them to a contract that extends it"
            )
    files = _files(folder_of(definition))
    examples: list[Example] = []
    named: set[Path] = set()
    for path in files:
        if path.suffix.lower() == ".toml":
            tables = _tables(path)
            examples += [_example(path, table) for table in tables]
            named |= {path, *(path.parent / each["file"] for each in tables if "file" in each)}
    named = {path.resolve() for path in named}
    unlisted = [path for path in files if path.resolve() not in named]
    return examples + [
        Example("is healthy", path, _read(path), checks_info=False) for path in unlisted
    ]


def _files(folder: Path) -> list[Path]:
    return [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        and path.suffix.lower() != ".md"
        and not any(step.startswith(".") for step in path.relative_to(folder).parts)
    ]


def _tables(path: Path) -> list[dict[str, Any]]:
    data = read_toml(path)
    require_layout(data, _LAYOUT, str(path))
    names = [table["name"] for table in data["example"]]
    if twice := [name for name in names if names.count(name) > 1]:
        raise ContractError(f"{path}: two examples have the name {quote(twice[0])}")
    return list(data["example"])


def _example(path: Path, table: dict[str, Any]) -> Example:
    where = f"{path}: example {quote(table['name'])}"
    given = [key for key in _INPUTS if key in table]
    if len(given) != 1:
        raise ContractError(f"{where}: give exactly one of message, stream and file")
    alone = given == ["message"]
    if alone and (stray := [key for key in _FOR_STREAMS if key in table]):
        raise ContractError(
            f"{where}: {stray[0]} is for a stream or a file; a message has a status"
        )
    if not alone and "status" in table:
        raise ContractError(f"{where}: status is for a message; count these in rejected or ignored")
    try:
        codes = expected_findings(table.get("codes", []))
    except ValueError as error:
        raise ContractError(f"{where}: codes: {error}") from None
    return Example(
        table["name"],
        path,
        _read(path.parent / table["file"]) if "file" in table else table[given[0]].encode(),
        alone,
        codes,
        rejected=int(table.get("rejected", table.get("status") == "rejected")),
        ignored=int(table.get("ignored", table.get("status") == "ignored")),
        stall=table.get("stall"),
        one_shot=table.get("one_shot", False),
        request=table.get("request"),
        ending=Ending(**table.get("end", {})),
    )


def _read(path: Path) -> bytes:
    try:
        return read_file(path)
    except InputError as error:
        raise ContractError(str(error)) from None
