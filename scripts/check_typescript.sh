#!/usr/bin/env bash
# Builds and lints the TypeScript client, and tests it against a real service. Needs Node 20 and .venv.
set -euo pipefail
cd "$(dirname "$0")/../clients/typescript"

npm ci --ignore-scripts --prefer-offline --no-audit --no-fund
npm run --silent generate -- --check
npm run --silent build
npx tsc --ignoreConfig --noEmit --strict --module node16 --target es2022 \
  --typeRoots node_modules/@types --types node ../../tests/released/typescript.ts
npm run --silent lint
npm test --silent
