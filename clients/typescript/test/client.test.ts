import assert from "node:assert/strict";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { after, before, test } from "node:test";
import { Client } from "wirevet-client";
import { codes, Service, say } from "./support";

const contract = "telemetry.reward";
let service: Service;
before(async () => {
  service = await Service.start();
});
after(() => service.kill());

test("no data is not green", async (t) => {
  const health = await service.client(t).health();
  assert.deepEqual([health.level, health.updated_at], ["unknown", null]);
});

test("a value, a string and bytes get the same verdict", async (t) => {
  const client = service.client(t, { contract });
  const text = '{"hindsight_credit": -1}';
  const bytes = new TextEncoder().encode(text);
  for (const message of [JSON.parse(text), text, Buffer.from(text), bytes, bytes.buffer]) {
    const verdict = await client.validate(message, { dryRun: true });
    assert.deepEqual([verdict.status, verdict.contract, verdict.line], ["rejected", contract, 1]);
    assert.deepEqual(verdict.findings, [
      {
        code: "out_of_range",
        severity: "error",
        path: "/hindsight_credit",
        message: "hindsight_credit must be at least 0; found -1",
      },
    ]);
  }
  assert.equal((await client.health()).level, "unknown");
});

test("NaN and the infinities reach the service", async (t) => {
  const client = service.client(t, { contract });
  for (const hindsight_credit of [NaN, Infinity, -Infinity]) {
    assert.deepEqual(codes(await client.validate({ hindsight_credit })), ["non_finite"]);
  }
});

test("a big integer stays exact both ways", async (t) => {
  const message = { hindsight_credit: 0.5, scaffold_count: 2n ** 53n + 1n };
  const verdict = await service.client(t).validate(message, { contract });
  assert.equal(verdict.values.scaffold_count, message.scaffold_count);
});

test("a retried batch counts once", async (t) => {
  const client = service.client(t, { contract });
  const send = () => client.validateBatch([{ hindsight_credit: 0 }], { batchId: "b1" });
  assert.deepEqual([(await send()).duplicate, (await send()).duplicate], [false, true]);
});

test("a whole stream gets stream rules, and an empty batch is no success", async (t) => {
  const client = service.client(t);
  const call = { type: "tool_code", name: "glob", args: {} };
  const result = await client.validateBatch([call], { contract: "llm", wholeStream: true });
  assert.ok(codes(result.stream).includes("tool_call_unanswered"));
  assert.deepEqual(codes((await client.validateBatch([])).stream), ["no_contract"]);
});

test("requests may pass gRPC's default 4 MiB, but not 64 MiB", async (t) => {
  const client = service.client(t, { contract: "llm.mind-gemini", timeoutMs: 60_000 });
  const big = JSON.stringify(say("x".repeat(5 << 20)));
  assert.equal((await client.validate(big)).status, "accepted");
  await assert.rejects(client.validateBatch(Array(13).fill(big)), { code: "RESOURCE_EXHAUSTED" });
});

test("health is what the doctor prints", async (t) => {
  const client = service.client(t, { source: "__proto__" });
  await client.validate({ hindsight_credit: 0 }, { contract });
  await client.validateBatch([say()], { contract: "llm", wholeStream: true });
  const health = await client.health();
  assert.deepEqual(health, JSON.parse(await service.doctor()));
  assert.equal(health.indicators.api_connectivity?.value, "OK");
  assert.ok(Object.keys(health.indicators.hindsight_credit?.sources ?? {}).includes("__proto__"));
});

test("a watch gives the present, then changes, until it is aborted", async (t) => {
  const client = service.client(t, { source: "watched" });
  const stop = new AbortController();
  const watch = client.watchHealth({ signal: stop.signal });
  assert.equal((await watch.next()).value?.indicators.search_conformance, undefined);
  await client.validate({ type: "complete", metrics: { searchHealth: {} } });
  assert.equal((await watch.next()).value?.indicators.search_conformance?.level, "red");
  const waiting = watch.next();
  stop.abort();
  assert.equal((await waiting).done, true);
});

test("closing lets a call finish, stops a watch, and refuses what follows", async (t) => {
  const client = service.client(t, { contract });
  const closed = { code: "FAILED_PRECONDITION", message: /^This client .* is closed\.$/ };
  const watching = assert.rejects(client.watchHealth().next(), closed);
  const inFlight = client.validate({ hindsight_credit: 0 });
  await client.close();
  assert.equal((await inFlight).status, "accepted");
  await watching;
  await assert.rejects(client.health(), closed);
  assert.throws(() => client.stream(), closed);
});

test("an unknown contract is one sentence", async (t) => {
  await assert.rejects(service.client(t).contract("solver.complet"), {
    name: "ClientError",
    code: "NOT_FOUND",
    retryable: false,
    message: /^The call to the wirevet service at \S+ failed: .*"solver.complete"\?$/,
  });
});

test("wrong arguments are named", async (t) => {
  const client = service.client(t);
  await assert.rejects(client.validate({}, { dry_run: true } as never), /no option "dry_run"/);
  await assert.rejects(client.validate({}, contract as never), /must be an object/);
  await assert.rejects(client.validateBatch("{}" as never), /use validate\(\)/);
  for (const address of ["", "127.0.0.1", `http://${service.address}`, "127.0.0.1:70000"]) {
    assert.throws(() => new Client(address), /must be HOST:PORT/);
  }
  for (const timeoutMs of [0, NaN, Infinity]) {
    assert.throws(() => new Client(service.address, { timeoutMs }), /timeoutMs must be/);
  }
});

test("a proxy does not capture a local address", async (t) => {
  const proxy = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
  await once(proxy, "listening");
  const saved = process.env;
  const grpc_proxy = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  process.env = { grpc_proxy };
  t.after(() => {
    process.env = saved;
    proxy.close();
  });
  assert.ok((await service.client(t).contracts()).length > 0);
});
