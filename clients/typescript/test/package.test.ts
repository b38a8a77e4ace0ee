/** The packed client, installed in a project outside the checkout. */

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { promisify } from "node:util";
import { eventually, PACKAGE, ROOT, Service, say, scratchFolder } from "./support";

const project = scratchFolder();
let service: Service;

async function run(command: string, args: string[], cwd = project): Promise<string> {
  try {
    return (await promisify(execFile)(command, args, { cwd, timeout: 120_000 })).stdout.trim();
  } catch (error) {
    assert.fail(`${error}\n${(error as { stdout: string }).stdout}`);
  }
}

/** Type-checks a .mts or .cts file against the installed declarations, then runs it. */
async function compileAndRun(name: string, source: string): Promise<string> {
  writeFileSync(join(project, name), source);
  const types = ["--types", "node", "--typeRoots", join(PACKAGE, "node_modules/@types")];
  const settings = ["--strict", "--module", "node16", "--target", "es2022", "--lib", "es2022"];
  await run(join(PACKAGE, "node_modules/.bin/tsc"), [...settings, ...types, name]);
  return run(process.execPath, [name.replace(/ts$/, "js")]);
}

before(async () => {
  service = await Service.start();
  // With no scripts, as a rebuild would take dist/ away from the other tests.
  const file = await run("npm", ["pack", "--ignore-scripts", "--silent", PACKAGE]);
  writeFileSync(join(project, "package.json"), "{}");
  const quietly = ["--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund"];
  await run("npm", ["install", ...quietly, `./${file}`]);
});
after(() => service.kill());

test("the manual's examples run, as an ES module", async () => {
  const pages = ["solver", "client"].map((name) => readFileSync(join(ROOT, `docs/${name}.md`)));
  const blocks = [...pages.join("").matchAll(/^```ts\n(.*?)^```/gms)].map((match) => match[1]);
  assert.ok(blocks.length >= 4);
  const source = blocks.join("\n").replaceAll(/127\.0\.0\.1:\d+/g, service.address);
  assert.equal(await compileAndRun("manual.mts", `${source}console.log("done");`), "done");
});

test("CommonJS works, and an idle client lets the process exit", async () => {
  const source = `
    import wirevet = require("wirevet-client");
    const client = new wirevet.Client("${service.address}");
    client.validate({ hindsight_credit: 1 }, { dryRun: true }).then((verdict) => {
      // @ts-expect-error: there is no such status
      verdict.status === "ok";
      console.log(verdict.status, Object.keys(wirevet).sort().join());
    });`;
  assert.equal(
    await compileAndRun("use.cts", source),
    "accepted Client,ClientError,SearchHealthAccumulator",
  );
});

test("a process that exits in mid-run is recorded as cut off", async (t) => {
  const source = `
    const { Client } = require("wirevet-client");
    const client = new Client("${service.address}", { source: "dies", contract: "llm.mind-gemini" });
    client.stream({ allVerdicts: true, onVerdict: () => process.exit() }).send(${JSON.stringify(say())});`;
  await run(process.execPath, ["-e", source]);
  const client = service.client(t);
  await eventually(
    async () => (await client.health()).indicators.stream_completion?.sources.dies?.value === 0,
  );
});
