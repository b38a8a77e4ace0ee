import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "wirevet-client";
import { codes, eventually, Service, say } from "./support";

const contract = "llm.mind-gemini";
let service: Service;
before(async () => {
  service = await Service.start();
});
after(() => service.kill());

async function completion(client: Client, source: string) {
  return (await client.health()).indicators.stream_completion?.sources[source]?.value;
}

test("bytes may be cut anywhere, from a buffer that is reused", async (t) => {
  const stream = service.client(t).stream({ contract });
  const reused = new Uint8Array(1);
  for (const byte of Buffer.from(`${JSON.stringify(say("né 🙂"))}\r\n\noops\n`)) {
    await stream.write(reused.fill(byte));
    await sleep(0);
  }
  const result = await stream.end();
  assert.deepEqual(result.counts, { messages: 2, accepted: 1, rejected: 1, ignored: 0 });
  assert.equal(result.verdicts[0]?.line, 3);
  await assert.rejects(stream.send(say()), { code: "FAILED_PRECONDITION" });
});

test("writes keep their order when nobody awaits them", async (t) => {
  const stream = service.client(t).stream({ contract: "telemetry.reward", allVerdicts: true });
  const sent = Array.from({ length: 300 }, (_, index) => index);
  const padding = "x".repeat(10_000);
  const writes = sent.map((hindsight_credit) => stream.send({ hindsight_credit, padding }));
  const { verdicts } = await stream.end();
  await Promise.all(writes);
  const received = verdicts.map((verdict) => verdict.values.hindsight_credit);
  assert.deepEqual(received, sent);
});

test("one write may be larger than a request", async (t) => {
  const stream = service.client(t).stream({ contract, dryRun: true });
  await stream.write(Buffer.from(`${JSON.stringify(say("x".repeat(1 << 20)))}\n`.repeat(65)));
  assert.equal((await stream.end()).counts.accepted, 65);
});

test("only an explicit end completes a run", async (t) => {
  const observer = service.client(t);
  for (const [source, expected] of Object.entries({ end: 1, close: 0, disconnect: 0 })) {
    const client = service.client(t, { source });
    const stream = client.stream({ contract });
    await stream.send(say());
    if (source === "end") await stream.end();
    await (source === "disconnect" ? client.close() : stream.close());
    await eventually(async () => (await completion(observer, source)) === expected);
  }
});

test("the way a run ended reaches the service", async (t) => {
  const client = service.client(t, { contract });
  const endings = [
    [{ exitCode: 0, signal: null }, 1],
    [{ exitCode: 3 }, 0],
    [{ exitCode: 0xc0000005 }, 0],
    [{ exitCode: null, signal: "SIGKILL" }, 0],
    [{ cutOff: true }, 0],
  ] as const;
  for (const [ending, expected] of endings) {
    const stream = client.stream({ dryRun: true });
    await stream.send(say());
    const { health } = await stream.end(ending);
    assert.equal(health?.indicators.stream_completion?.value, expected, JSON.stringify(ending));
  }
});

test("a stall is reported, and wrong arguments leave the run open", async (t) => {
  const stream = service.client(t).stream({ contract, dryRun: true });
  await stream.send(say());
  await stream.stall(500);
  await assert.rejects(stream.write("text" as never), /use send\(\)/);
  await assert.rejects(stream.end({ signal: "SIGNOPE" }), /found SIGNOPE/);
  await assert.rejects(stream.end({ exitCode: NaN }), /must be an integer/);
  assert.match(codes((await stream.end()).stream).join(), /stall/);
});

test("onVerdict takes the verdicts in place of the result", async (t) => {
  const lines: number[] = [];
  const stream = service.client(t).stream({ contract, onVerdict: ({ line }) => lines.push(line) });
  for (const message of [say(), "oops", "{"]) await stream.send(message);
  assert.deepEqual([(await stream.end()).verdicts, lines], [[], [2, 3]]);
});

test("what onVerdict throws comes out of end", async (t) => {
  const mine = new Error("mine");
  const stream = service.client(t).stream({ contract, onVerdict: () => Promise.reject(mine) });
  await stream.send("oops");
  await assert.rejects(stream.end(), (error) => error === mine);
});

test("onVerdict may close its own stream", async (t) => {
  const client = service.client(t);
  await new Promise((done) => {
    const stream = client.stream({ contract, onVerdict: () => stream.close().then(done) });
    void stream.send("oops");
  });
});

test("a refused stream says why, however much is written", async (t) => {
  const stream = service.client(t).stream({ contract: "no.such" });
  await assert.rejects(stream.write(Buffer.alloc(4 << 20)), { code: "NOT_FOUND" });
  await assert.rejects(stream.end(), { code: "NOT_FOUND" });
});

test("a run that is sent again under its id counts once", async (t) => {
  const client = service.client(t, { contract, source: "resends", release: "1.0" });
  const run = async () => {
    const stream = client.stream({ streamId: "run-1" });
    await stream.send(say());
    return (await stream.end()).duplicate;
  };
  assert.deepEqual([await run(), await run()], [false, true]);
});

test("a group's health covers its earlier runs", async (t) => {
  const client = service.client(t, { contract });
  const first = client.stream({ group: "both" });
  await first.send(say());
  const { groupState } = await first.end({ exitCode: 1 });
  const second = client.stream({ group: "both", groupState });
  await second.send(say());
  const { health } = await second.end({ exitCode: 0 });
  assert.equal(health?.indicators.stream_completion?.value, 0.5);
});
