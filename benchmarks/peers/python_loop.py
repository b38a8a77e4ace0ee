"""The loops that a user would write in Python. They check only the schema, or only parse."""

import json
import sys
from pathlib import Path


def main(kind: str, schema_file: str, log_file: str) -> None:
    schema = json.loads(Path(schema_file).read_text())
    if kind == "jsonschema":
        import jsonschema

        loads, is_valid = json.loads, jsonschema.Draft202012Validator(schema).is_valid
    else:
        from orjson import loads

        is_valid = bool
        if kind == "jsonschema-rs":
            import jsonschema_rs

            is_valid = jsonschema_rs.validator_for(schema).is_valid
    rejected = 0
    with Path(log_file).open("rb") as log:
        for line in log:
            try:
                rejected += not is_valid(loads(line))
            except ValueError:
                rejected += 1
    print(json.dumps({"summary": {"rejected": rejected}}))


if __name__ == "__main__":
    main(*sys.argv[1:])
