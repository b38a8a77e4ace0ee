"""The validators that wirevet is measured against. Only the benchmark installs them."""

import json
import subprocess
import sys
from pathlib import Path

from processes import Case

HERE = Path(__file__).resolve().parent
AJV, SOURCEMETA = "8.20.0", "17.3.0"

_CONTRACT = HERE.parent.parent / "schemas/solver.complete"
_HOME = Path(sys.prefix, "peers")


def write_schema(path: Path) -> None:
    """As much of `solver.complete` as a schema can say."""
    envelope, section = (
        json.loads((_CONTRACT / f"{name}.schema.json").read_text()) for name in ("envelope", "v1")
    )
    del section["$schema"]
    envelope["properties"]["metrics"] = {"properties": {"searchHealth": section}}
    path.write_text(json.dumps(envelope))


def python_loop(kind: str, schema: Path, log: Path, rejections: int) -> Case:
    return Case([sys.executable, HERE / "python_loop.py", kind, schema, log], rejections)


def ajv_loop(schema: Path, log: Path, rejections: int) -> Case:
    home = _HOME / f"ajv-{AJV}"
    if not (home / "node_modules/ajv").exists():
        install = ["npm", "install", "--silent", "--ignore-scripts", "--prefix", home, f"ajv@{AJV}"]
        subprocess.run(install, check=True)
    return Case(["node", HERE / "ajv_loop.mjs", home, schema, log], rejections)


def sourcemeta(schema: Path, log: Path, rejections: int) -> Case:
    """In an environment of its own, since the jsonschema package has a command of that name too."""
    home = _HOME / f"sourcemeta-{SOURCEMETA}"
    if not (command := home / "bin/jsonschema").exists():
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        install = [home / "bin/pip", "install", "--quiet", f"sourcemeta-jsonschema=={SOURCEMETA}"]
        subprocess.run(install, check=True)
    arguments = ["validate", schema, log, "--continue", "--fast"]
    return Case([command, *arguments], rejections, lambda output: output.count(b"fail: "))
