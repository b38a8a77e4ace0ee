"""The loop that a user would write with json and jsonschema. It checks only the schema."""

import json
import sys
from pathlib import Path

import jsonschema

schema_file, log_file = map(Path, sys.argv[1:])
validator = jsonschema.Draft202012Validator(json.loads(schema_file.read_text()))
rejected = 0
with log_file.open() as log:
    for line in log:
        try:
            rejected += bool(
                list(validator.iter_errors(json.loads(line)["metrics"]["searchHealth"]))
            )
        except ValueError:
            rejected += 1
print(json.dumps({"summary": {"rejected": rejected}}))
