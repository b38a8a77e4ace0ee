/** A producer that blocks its event loop for longer than the client's timeout and the pings. */

import assert from "node:assert/strict";
import { once } from "node:events";
import { connect } from "node:http2";
import { after, before, test } from "node:test";
import { setImmediate as nextTurn } from "node:timers/promises";
import { codes, compute, Service, say } from "./support";

const contract = "llm.mind-gemini";
const timeoutMs = 1_000;
let service: Service;

before(async () => {
  // It pings every second, and closes a connection that has not answered for five.
  service = await Service.start("--idle-limit", "3");
});
after(() => service.kill());

test("calls in flight, streams and watches survive a computation", async (t) => {
  const [used, connecting] = [0, 1].map(() => service.client(t, { contract, timeoutMs }));
  assert.ok(used && connecting);
  const watch = used.watchHealth();
  await watch.next();
  const [open, ending] = [used.stream(), used.stream()];
  await open.send(say());
  await ending.send(say());
  await used.health();
  const ended = ending.end();
  const calls = [used, connecting].map((client) => client.validate(say()));
  await nextTurn();
  compute(2_000);

  await open.send(say());
  assert.equal((await open.end()).counts.accepted, 2);
  assert.equal((await ended).counts.accepted, 1);
  for (const call of calls) assert.equal((await call).status, "accepted");
  assert.equal((await watch.next()).done, false);
});

test("writes between computations keep a stream from idling", async (t) => {
  const client = service.client(t, { contract, timeoutMs });
  const stream = client.stream();
  await client.health();
  for (let step = 0; step < 4; step++) {
    compute(1_100);
    await stream.send(say());
  }
  const result = await stream.end({ exitCode: 0 });
  assert.equal(result.counts.accepted, 4);
  assert.ok(!codes(result.stream).includes("stream_unfinished"));
});

test("a silent peer is dropped in the end, and its next call and stream still work", async (t) => {
  const [caller, streamer, idler] = [0, 1, 2].map(() => service.client(t, { contract, timeoutMs }));
  assert.ok(caller && streamer && idler);
  const bare = connect(`http://${service.address}`).on("error", () => {});
  t.after(() => bare.destroy());
  await once(bare, "remoteSettings");
  const idle = idler.stream();
  await idle.send(say());
  await Promise.all([caller.health(), streamer.health(), idler.health()]);
  const dropped = new Promise((done) => bare.on("close", done));
  compute(7_500);

  const call = caller.validateBatch([say()]);
  const stream = streamer.stream();
  await stream.send(say());
  const resumed = idle.send(say()).then(() => idle.end());
  await assert.rejects(resumed, { name: "ClientError" });
  assert.equal((await stream.end()).counts.accepted, 1);
  assert.deepEqual([(await call).counts.accepted, (await call).duplicate], [1, false]);
  await dropped;
});

test("a watch and an open stream notice a service that freezes", async (t) => {
  const client = service.client(t, { contract, timeoutMs });
  const watch = client.watchHealth();
  const stream = client.stream();
  await watch.next();
  await client.health();
  service.child.kill("SIGSTOP");
  t.after(() => service.child.kill("SIGCONT"));
  await assert.rejects(
    async () => {
      for await (const _ of watch);
    },
    { code: "DEADLINE_EXCEEDED" },
  );
  await assert.rejects(stream.send(say()), { code: "DEADLINE_EXCEEDED" });
});
