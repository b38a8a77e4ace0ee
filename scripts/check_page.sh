#!/usr/bin/env bash
# Lints the status page's scripts and styles. With --write, it formats them too. Needs Node 20.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

biome=$root/clients/typescript/node_modules/.bin/biome
[ -x "$biome" ] ||
  npm ci --prefix "$root/clients/typescript" --ignore-scripts --prefer-offline --no-audit --no-fund
cd "$root/service/wirevet/server/web"
"$biome" check --error-on-warnings "$@"
