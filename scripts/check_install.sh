#!/usr/bin/env bash
# Installs the last commit from git, and a wheel of the work tree, and uses each outside the checkout.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"${PYTHON:-python3}" -m venv venv
venv/bin/pip install --quiet --constraint "$root/constraints.txt" "git+file://$root"
venv/bin/wirevet contract lint --fail-on warning

# Built by way of the source distribution, so that one is proved complete too.
venv/bin/pip install --quiet --constraint "$root/constraints.txt" --target tools build hatchling
PYTHONPATH=$scratch/tools venv/bin/python -m build --no-isolation --outdir dist "$root" >build.log
venv/bin/pip install --quiet --no-deps --force-reinstall dist/*.whl
venv/bin/wirevet demo | tee demo.txt
grep -q '^Health: AMBER' demo.txt

# The client's own distribution comes and goes without harm to the whole, and outlasts it.
use_client() { venv/bin/python -c 'from wirevet_client import *'; }
venv/bin/pip install --quiet "$root/clients/python"
venv/bin/pip check
venv/bin/pip uninstall --quiet --yes wirevet-client
use_client
venv/bin/pip install --quiet "$root/clients/python"
venv/bin/pip uninstall --quiet --yes wirevet
use_client
