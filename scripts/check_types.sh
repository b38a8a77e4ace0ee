#!/usr/bin/env bash
# Turns exported contracts into TypeScript types, and compiles code against them.
# Needs .venv, and the TypeScript client's packages.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
PATH=$root/.venv/bin:$root/clients/typescript/node_modules/.bin:$PATH
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

npm install --silent --ignore-scripts --no-audit --no-fund json-schema-to-typescript@17.0.2
wirevet contract export solver.complete | npx json2ts >solver.d.ts
wirevet contract export llm.codex --listed-tags | npx json2ts >codex.d.ts
cat >use.ts <<'END'
import type { LlmCodex } from "./codex";
import type { SolverComplete } from "./solver";

export const nodes = (m: SolverComplete): number | undefined => m.metrics?.searchHealth?.nodesExpanded;
export const thread = (e: LlmCodex): string => (e.type === "thread.started" ? e.thread_id : "");
// @ts-expect-error: a section is whole or absent
export const partial: SolverComplete = { type: "complete", metrics: { searchHealth: { hMin: 0 } } };
// @ts-expect-error: this kind of event has a thread_id
export const started: LlmCodex = { type: "thread.started" };
END
tsc --noEmit --strict --module node16 use.ts
