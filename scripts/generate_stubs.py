"""Regenerate the Python stubs from proto/, or with --check fail if they are stale."""

import re
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TARGET = ROOT / "clients/python/wirevet_client/v1"

# protoc makes its own version the floor of the runtime, which would keep the client out of any
# environment that pins an older protobuf. scripts/check_client.sh tests the real floors instead.
VERSION_CHECKS = {
    "validation_pb2.py": (
        r"from google.protobuf import runtime_version .*?\n",
        r"_runtime_version.ValidateProtobufRuntimeVersion\(.*?\n\)\n",
    ),
    "validation_pb2_grpc.py": (r"import warnings\n", r"\nGRPC_GENERATED_VERSION = .*?\n    \)\n"),
}


def generate() -> dict[str, str]:
    plugins = Path(sysconfig.get_path("scripts"))
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "grpc_tools.protoc", "-Iproto"]
        command += [f"--plugin={plugins}/protoc-gen-{name}" for name in ("mypy", "mypy_grpc")]
        command += [f"--{kind}_out={out}" for kind in ("python", "grpc_python")]
        command += [f"--{kind}_out=quiet:{out}" for kind in ("mypy", "mypy_grpc")]
        subprocess.run([*command, "wirevet/v1/validation.proto"], cwd=ROOT, check=True)
        stubs = {path.name: relocate(path.read_text()) for path in Path(out).rglob("*.py*")}
    for name, patterns in VERSION_CHECKS.items():
        for pattern in patterns:
            stubs[name], count = re.subn(pattern, "", stubs[name], flags=re.DOTALL)
            if count != 1:
                sys.exit(f"protoc's {name} has changed: {pattern} matches {count} times")
    return stubs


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
