// Regenerates src/generated from proto/, or with --check fails if it is stale.
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { isDeepStrictEqual } from "node:util";

const at = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
const target = at("src/generated");

const settings = [
  "outputServices=grpc-js",
  "outputJsonMethods=false",
  "useExactTypes=false",
  "annotateFilesWithVersion=false",
  "unrecognizedEnum=false",
  "comments=false",
  // Producers name the sources, and a plain object would lose one called "__proto__".
  "useMapType=true",
];

function contents(folder) {
  const names = existsSync(folder) ? readdirSync(folder, { recursive: true }) : [];
  const sources = names.filter((name) => name.endsWith(".ts")).sort();
  return sources.map((name) => [name, readFileSync(join(folder, name), "utf8")]);
}

const fresh = mkdtempSync(join(tmpdir(), "wirevet-generated-"));
try {
  const protoc = [
    `-I${at("../../proto")}`,
    `--plugin=${at("node_modules/.bin/protoc-gen-ts_proto")}`,
    `--ts_proto_out=${fresh}`,
    `--ts_proto_opt=${settings.join(",")}`,
    "wirevet/v1/validation.proto",
  ];
  execFileSync(at("../../.venv/bin/python"), ["-m", "grpc_tools.protoc", ...protoc]);
  if (!process.argv.includes("--check")) {
    rmSync(target, { recursive: true, force: true });
    cpSync(fresh, target, { recursive: true });
  } else if (!isDeepStrictEqual(contents(fresh), contents(target))) {
    console.error("src/generated is stale: run `npm run generate` in clients/typescript");
    process.exitCode = 1;
  }
} finally {
  rmSync(fresh, { recursive: true });
}
