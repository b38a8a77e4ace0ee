import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, type TestContext, test } from "node:test";
import { Client, type ClientOptions, type Verdict } from "wirevet-client";
import { compute, deadAddress, eventually, PACKAGE, ROOT, Service, scratchFolder } from "./support";

const contract = "telemetry.reward";
const good = { hindsight_credit: 0.1 };
let service: Service;

before(async () => {
  service = await Service.start();
});
after(() => service.kill());

function producer(t: TestContext, options: ClientOptions = {}, address = service.address) {
  const warnings: string[] = [];
  const onWarning = (text: string) => warnings.push(text);
  const client = new Client(address, { contract, source: t.name, onWarning, ...options });
  t.after(() => client.close({ timeoutMs: 0 }));
  return { client, warnings };
}

/** How many messages the store holds from a source. */
function recorded(source: string): number {
  const query = `SELECT count(*) AS n FROM telemetry_reward WHERE source = '${source}'`;
  const command = ["query", "--store", join(service.folder, "store.db"), "--format", "json", query];
  return JSON.parse(String(execFileSync(join(ROOT, ".venv/bin/wirevet"), command)))[0].n;
}

/** Runs a program that has `client`, and returns its exit code and stderr. */
function script(address: string, options: ClientOptions, body: string, from = PACKAGE) {
  const source = `
    const { Client } = require(${JSON.stringify(join(from, "dist"))});
    const client = new Client("${address}", ${JSON.stringify({ contract, ...options })});
    const good = ${JSON.stringify(good)};
    ${body}`;
  return new Promise<{ code: unknown; stderr: string }>((done) => {
    execFile(process.execPath, ["-e", source], (error, _, stderr) =>
      done({ code: error?.code ?? 0, stderr }),
    );
  });
}

test("posts are counted, and verdicts name the post", async (t) => {
  const verdicts: Verdict[] = [];
  const { client, warnings } = producer(t, { onVerdict: (verdict) => verdicts.push(verdict) });
  const reused = { hindsight_credit: 0.1 };
  for (let number = 1; number <= 1_200; number++) {
    reused.hindsight_credit = number === 700 ? Number.NaN : 0.1;
    client.post(reused);
  }
  client.post(Buffer.from('{"type": "complete"}'), { contract: "solver.complete" });
  assert.equal(await client.flush({ timeoutMs: 30_000 }), true);
  assert.deepEqual(client.stats, {
    ...{ posted: 1_201, accepted: 1_200, rejected: 1, ignored: 0, dropped: 0 },
    ...{ queued: 0, spooled: 0, recovered: 0, dropReasons: {} },
  });
  assert.deepEqual(
    verdicts.map(({ line, status }) => `${line} ${status}`),
    ["700 rejected", "1201 accepted"],
  );
  assert.match(warnings.join(), /rejected posted message 700: non_finite/);
});

test("post never throws, and every drop has a reason and a warning", async (t) => {
  const onVerdict = () => Promise.reject(new Error("oops"));
  const { client, warnings } = producer(t, { onVerdict });
  const circular: Record<string, unknown> = {};
  circular.self = circular;
  const hostile = {
    toJSON() {
      throw Object.create(null);
    },
  };
  for (const message of [undefined, new Map(), circular, hostile]) client.post(message);
  client.post(new Uint8Array(64 * 1024 * 1024));
  client.post(good, { contract: "no.such" });
  client.post(good, contract as never);
  client.post(good, { contract: 7 as never });
  client.post("not JSON");
  await client.close();
  client.post(good);
  const reasons = { unserialisable: 4, too_large: 1, refused: 3, closed: 1 };
  assert.deepEqual([client.stats.posted, client.stats.dropReasons], [10, reasons]);
  for (const each of [...Object.keys(reasons), "onVerdict failed: oops", "of 9 message(s)"]) {
    assert.ok(warnings.join().includes(each), each);
  }
});

test("delivery goes on while the event loop is blocked", (t) => {
  const { client } = producer(t, { maxQueuedMessages: 100 });
  for (let round = 1; round <= 3; round++) {
    for (let count = 0; count < 100; count++) client.post(good);
    for (let waits = 0; client.stats.queued > 0 && waits < 600; waits++) compute(50);
  }
  assert.deepEqual([client.stats.accepted, client.stats.dropped], [300, 0]);
});

test("the queue is bounded in an outage, and closing says what was lost", async (t) => {
  const { client, warnings } = producer(t, { maxQueuedBytes: 100 }, await deadAddress());
  for (let count = 0; count < 10; count++) client.post(good);
  assert.equal(await client.flush({ timeoutMs: 100 }), false);
  assert.deepEqual([client.stats.queued, client.stats.dropReasons], [4, { queue_full: 6 }]);
  await client.close({ timeoutMs: 0 });
  assert.deepEqual(client.stats.dropReasons, { queue_full: 6, undelivered: 4 });
  assert.match(`${warnings.at(-1)}`, /10 dropped, 6 as queue_full, 4 as undelivered/);
});

test("a batch that is retried counts once", async (t) => {
  const { client, warnings } = producer(t, { timeoutMs: 500, source: "retried" });
  client.post(good);
  assert.equal(await client.flush({ timeoutMs: 30_000 }), true);
  service.child.kill("SIGSTOP");
  t.after(() => service.child.kill("SIGCONT"));
  client.post(good);
  await eventually(async () => warnings.join().includes("wait for a retry"));
  client.post(good);
  service.child.kill("SIGCONT");
  assert.equal(await client.flush({ timeoutMs: 30_000 }), true);
  assert.deepEqual([client.stats.accepted, recorded("retried")], [3, 3]);
});

test("however the process exits, what was posted is delivered", async () => {
  const endings = { "": 0, "process.exit(3)": 3, "throw new Error('crash')": 1 };
  for (const [ending, code] of Object.entries(endings)) {
    const body = `for (let i = 0; i < 600; i++) client.post(good); ${ending}`;
    const result = await script(service.address, { source: "exits" }, body);
    assert.deepEqual([result.code, result.stderr.includes("wirevet:")], [code, false]);
  }
  assert.equal(recorded("exits"), 1_800);
});

test("what cannot be delivered at exit is reported", async () => {
  const body = "client.post(good); process.on('exit', () => client.post(good));";
  const { code, stderr } = await script(await deadAddress(), {}, body);
  assert.equal(code, 0);
  assert.match(stderr, /1 dropped, 1 as undelivered.*\(closed\): the process is exiting/s);
});

test("a delivery thread that cannot start is reported", async () => {
  const copy = scratchFolder();
  cpSync(join(PACKAGE, "dist"), join(copy, "dist"), { recursive: true });
  symlinkSync(join(PACKAGE, "node_modules"), join(copy, "node_modules"));
  rmSync(join(copy, "dist/delivery.js"));
  const { code, stderr } = await script(service.address, {}, "client.post(good)", copy);
  assert.equal(code, 0);
  assert.match(stderr, /dropped 1 message.*the delivery thread failed.*delivery\.js/);
});

test("the spool outlives its process, and a copied batch counts once", async (t) => {
  const spool = scratchFolder();
  const body = "for (let i = 0; i < 1100; i++) client.post(good); process.exit()";
  const { stderr } = await script(await deadAddress(), { spool, source: "spooled" }, body);
  assert.match(stderr, /1100 message\(s\) for .* were left to the spool/);
  const [name = ""] = readdirSync(spool).sort();
  const content = readFileSync(join(spool, name));
  const earlier = (order: number) => join(spool, `${String(order).padStart(19, "0")}-copy.batch`);
  writeFileSync(earlier(1), content.subarray(0, -1));
  writeFileSync(earlier(2), Buffer.from(content).fill(2, 15, 16)); // a newer format
  writeFileSync(earlier(3), content);

  const { client, warnings } = producer(t, { spool });
  assert.equal(await client.flush({ timeoutMs: 30_000 }), true);
  assert.equal(recorded("spooled"), 1_100);
  assert.deepEqual(
    readdirSync(spool).map((each) => each.slice(18)),
    ["1-copy.damaged", "2-copy.batch"],
  );
  assert.match(warnings.join(), /is damaged.*newer wirevet/);
});

test("a client delivers its own spool when the service is back, in order", async (t) => {
  const address = await deadAddress();
  const lines: number[] = [];
  const onVerdict = ({ line }: Verdict) => lines.push(line);
  const options = { spool: scratchFolder(), maxSpoolBytes: 4096, onVerdict };
  const { client, warnings } = producer(t, options, address);
  client.post("bad");
  await eventually(async () => client.stats.spooled === 1);
  client.post("bad");
  await eventually(async () => warnings.join().includes("it is full"));
  assert.deepEqual([client.stats.spooled, client.stats.queued], [1, 1]);

  const successor = await Service.start("--listen", address);
  t.after(() => successor.kill());
  assert.equal(await client.flush({ timeoutMs: 30_000 }), true);
  assert.deepEqual([lines, client.stats.spooled, client.stats.rejected], [[1, 2], 0, 2]);
});

test("the Python client and this one read each other's spools", async (t) => {
  const spool = scratchFolder();
  const dead = await deadAddress();
  const python = (address: string, body: string) => {
    const source = `import sys; from wirevet_client import Client
with Client("${address}", spool=sys.argv[1], source="python") as client: ${body}`;
    execFileSync(join(ROOT, ".venv/bin/python"), ["-c", source, spool], { stdio: "pipe" });
  };
  await script(dead, { spool, source: "node" }, "client.post(good)");
  python(service.address, "assert client.flush(30) and client.stats.recovered == 1");
  python(dead, `client.post(${JSON.stringify(good)}, "${contract}")`);
  const { client } = producer(t, { spool });
  assert.equal(await client.flush({ timeoutMs: 30_000 }), true);
  assert.deepEqual([client.stats.recovered, recorded("node"), recorded("python")], [1, 1, 1]);
});

test("bad settings fail at once", () => {
  const file = join(scratchFolder(), "file");
  writeFileSync(file, "");
  for (const options of [{ spool: file }, { maxQueuedMessages: 0 }, { onVerdict: 1 as never }]) {
    assert.throws(() => new Client(service.address, options), TypeError);
  }
});
