from pathlib import Path

import pytest

from support import write_contract

RULES = """
schema = "v1.schema.json"
select = "kind != 'ping'"

[thresholds]
slow_seconds = 60

[[rule]]
code = "slow"
severity = "warning"
when = "seconds > slow_seconds"
message = "it took {seconds} s"

[[rule]]
code = "repeat"
severity = "error"
when = "repeated(id)"
message = "{id} came before"
"""
SCHEMA = {
    "type": "object",
    "required": ["id"],
    "properties": {
        "id": {"type": "string"},
        "seconds": {"type": "number"},
        "steps": {"type": "array", "items": {"type": "object", "required": ["name"]}},
    },
}


@pytest.fixture
def jobs():
    """The folder of a contract, in a project that names it."""
    Path("wirevet.toml").write_text('contracts = "contracts"\n')
    return write_contract("contracts/jobs", RULES, v1=SCHEMA)
