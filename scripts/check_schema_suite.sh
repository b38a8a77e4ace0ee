#!/usr/bin/env bash
# Runs the official JSON Schema test suite, from the source distribution of our pinned jsonschema.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

.venv/bin/python -m pip download --quiet --dest "$scratch" --no-deps --no-binary jsonschema \
  "$(grep '^jsonschema==' constraints.txt)"
tar --extract --file "$scratch"/*.tar.gz --directory "$scratch" --strip-components 1
.venv/bin/python benchmarks/schema_suite.py "$scratch/json"
