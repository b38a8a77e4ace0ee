"""The validators that wirevet is measured against. Only the benchmark installs them."""

import json
import os
import subprocess
import sys
from pathlib import Path

from processes import Case

HERE = Path(__file__).resolve().parent
AJV, SOURCEMETA = "8.20.0", "17.3.0"
RELEASE, RELEASE_COMMIT = "0.1.0", "c9f42cc"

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


def release() -> Path:
    """The `wirevet` of the last release: that in RELEASED_WIREVET, or one installed from git."""
    if given := os.environ.get("RELEASED_WIREVET"):
        return Path(given).absolute()
    home, root = _HOME / f"wirevet-{RELEASE}", HERE.parent.parent
    if not (command := home / "bin/wirevet").exists():
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        install = [home / "bin/pip", "install", "--quiet", "--constraint", root / "constraints.txt"]
        subprocess.run([*install, f"git+{root.as_uri()}@{RELEASE_COMMIT}"], check=True)
    return command
