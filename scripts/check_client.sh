#!/usr/bin/env bash
# Installs the Python client alone, at its floors, and tests it against the real service of .venv.
set -euo pipefail
cd "$(dirname "$0")/.."
export SERVICE_PYTHON=$PWD/.venv/bin/python
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
python=$scratch/bin/python
pip() { "$SERVICE_PYTHON" -m pip --python "$python" --disable-pip-version-check "$@"; }

"$SERVICE_PYTHON" -m venv --without-pip "$scratch"
floors=$(grep '^dependencies' clients/python/pyproject.toml | grep -oE '[a-z]+>=[0-9.]+' | tr '>' =)
pip install --quiet ./clients/python $floors
diff <(pip list --format freeze | grep -v '^wirevet-client==') <(echo "$floors")

grep -vE '^(grpcio|orjson|protobuf)=' constraints.txt >"$scratch/constraints.txt"
pip install --quiet --constraint "$scratch/constraints.txt" pytest hypothesis numpy
"$python" -m pytest --quiet -p no:cacheprovider tests/client

# The major version between the floor and the one that the other tests use.
pip install --quiet 'protobuf==6.*'
"$python" -m pytest --quiet -p no:cacheprovider tests/client/test_{calls,wire}.py
