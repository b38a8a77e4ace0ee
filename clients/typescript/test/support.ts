import assert from "node:assert/strict";
import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import type { TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, type ClientOptions, type Finding } from "wirevet-client";

export const PACKAGE = resolve(__dirname, "..");
export const ROOT = resolve(PACKAGE, "../..");
const WIREVET = join(ROOT, ".venv/bin/wirevet");

// The developer's own settings must not reach the service, or a client.
delete process.env.WIREVET_TOKEN;
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !name.startsWith("WIREVET_")),
);

export function scratchFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "wirevet-test-"));
  process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** A real `wirevet serve` process. */
export class Service {
  private constructor(
    readonly child: ChildProcess,
    readonly address: string,
    readonly folder: string,
  ) {}

  static async start(...options: string[]): Promise<Service> {
    const folder = scratchFolder();
    const command = [
      "serve",
      "--listen",
      "127.0.0.1:0",
      "--store",
      join(folder, "store.db"),
      ...options,
    ];
    const child = spawn(WIREVET, command, { cwd: folder, env });
    process.once("exit", () => child.kill("SIGKILL"));
    let log = "";
    child.stderr.on("data", (data) => {
      log += data;
    });
    for await (const line of createInterface(child.stdout)) {
      return new Service(child, JSON.parse(line).grpc, folder);
    }
    throw new Error(`The service did not start: ${log}`);
  }

  client(t: TestContext, options: ClientOptions = {}): Client {
    const client = new Client(this.address, options);
    t.after(() => client.close());
    return client;
  }

  /** The exit code is the level, so it is no failure. */
  doctor(): Promise<string> {
    return this.json("doctor");
  }

  json(name: string): Promise<string> {
    const command = [name, "--server", this.address, "--format", "json"];
    return new Promise((done) => {
      execFile(WIREVET, command, { cwd: this.folder, env }, (_, stdout) => done(stdout));
    });
  }

  async kill(): Promise<void> {
    if (this.child.kill("SIGKILL")) await once(this.child, "exit");
  }
}

export async function eventually(probe: () => Promise<unknown>): Promise<void> {
  const deadline = Date.now() + 30_000;
  while (!(await probe())) {
    assert.ok(Date.now() < deadline, "it never happened");
    await sleep(30);
  }
}

export function codes(outcome: { findings: Finding[] } | null | undefined): string[] {
  assert.ok(outcome);
  return outcome.findings.map((finding) => finding.code);
}

export function say(text = "Hello.") {
  return { type: "assistant", message: { content: [{ type: "text", text }] } };
}

/** Blocks the event loop as a solver does, but without using the processor. */
export function compute(ms: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
}

/** A port that was free a moment ago, and now refuses connections. */
export async function deadAddress(): Promise<string> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return `127.0.0.1:${port}`;
}
