import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually, Service, say } from "./support";

const contract = "llm.mind-gemini";

test("a frozen service holds back writes, and every call times out", async (t) => {
  const service = await Service.start();
  t.after(() => service.kill());
  service.child.kill("SIGSTOP");
  const client = service.client(t, { contract, timeoutMs: 200 });
  const late = { code: "DEADLINE_EXCEEDED", retryable: true, message: /did not answer in time/ };
  await assert.rejects(client.health(), late);
  await assert.rejects(client.watchHealth().next(), late);
  await assert.rejects(client.stream().end(), late);

  const stream = client.stream();
  let kibibytes = 0;
  await assert.rejects(async () => {
    for (; kibibytes < 8192; kibibytes++) await stream.write(Buffer.alloc(1024));
  }, late);
  assert.equal(kibibytes, 1024);
});

test("a dead service fails every call, and the client finds its successor", async (t) => {
  const service = await Service.start();
  t.after(() => service.kill());
  const client = service.client(t, { contract });
  const stream = client.stream();
  const watch = client.watchHealth();
  await watch.next();
  await service.kill();
  const lost = { code: "UNAVAILABLE", retryable: true };
  await assert.rejects(watch.next(), { ...lost, message: /the connection was lost\.$/ });
  await assert.rejects(stream.end(), lost);
  await assert.rejects(client.health(), {
    ...lost,
    message: `The wirevet service at ${service.address} is unavailable: the connection was refused.`,
  });

  const successor = await Service.start("--listen", service.address);
  t.after(() => successor.kill());
  await eventually(() => client.health().catch(() => null));
});

test("a run that the service ended for idling is an error", async (t) => {
  const service = await Service.start("--idle-limit", "0.1");
  t.after(() => service.kill());
  const client = service.client(t, { contract });
  const stream = client.stream();
  await stream.send(say());
  await eventually(async () => (await client.health()).indicators.stream_completion?.value === 0);
  await assert.rejects(
    eventually(() => stream.send(say())),
    /--idle-limit/,
  );
});
