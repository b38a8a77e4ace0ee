"""Regenerate the Python stubs from proto/, or with --check fail if they are stale."""

import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TARGET = ROOT / "clients/python/wirevet_client/v1"


def generate() -> dict[str, str]:
    plugins = Path(sysconfig.get_path("scripts"))
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "grpc_tools.protoc", "-Iproto"]
        command += [f"--plugin={plugins}/protoc-gen-{name}" for name in ("mypy", "mypy_grpc")]
        command += [f"--{kind}_out={out}" for kind in ("python", "grpc_python")]
        command += [f"--{kind}_out=quiet:{out}" for kind in ("mypy", "mypy_grpc")]
        subprocess.run([*command, "wirevet/v1/validation.proto"], cwd=ROOT, check=True)
        return {path.name: relocate(path.read_text()) for path in Path(out).rglob("*.py*")}


def relocate(source: str) -> str:
    """protoc names modules after the proto package, but the client may not import `wirevet`."""
    return source.replace("from wirevet.v1 import", "from wirevet_client.v1 import").replace(
        "wirevet.v1.validation_pb2", "wirevet_client.v1.validation_pb2"
    )


def main() -> None:
    for name, source in generate().items():
        path = TARGET / name
        if "--check" not in sys.argv:
            path.write_text(source)
        elif not path.exists() or path.read_text() != source:
            sys.exit(f"{path.relative_to(ROOT)} is stale: run `make stubs`")


if __name__ == "__main__":
    main()
