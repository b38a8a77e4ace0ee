import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from wirevet.cli.contract.diff import command
from wirevet.compat.direction import decide
from wirevet.compat.sides import read_sides


@pytest.fixture
def side():
    def read(schema, **options):
        Path("schema.json").write_text(json.dumps(schema))
        return read_sides(Path("schema.json"), **options)["schema"]

    return read


@pytest.fixture
def answers(side):
    """Backward and forward, for two plain schemas."""

    def both(old, new, *, strict=True, **options):
        old, new = side(old, **options), side(new, **options)
        return decide(old, new, strict=strict), decide(new, old, strict=strict)

    return both


@pytest.fixture
def diff():
    """The command's JSON output, with its exit code added."""

    def invoke(*arguments):
        words = [*map(str, arguments), "--format", "json"]
        result = CliRunner().invoke(command, words, standalone_mode=False, catch_exceptions=False)
        return json.loads(result.stdout) | {"exit": result.return_value}

    return invoke
