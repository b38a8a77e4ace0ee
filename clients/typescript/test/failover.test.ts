import assert from "node:assert/strict";
import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { after, before, type TestContext, test } from "node:test";
import { Client, type ClientOptions } from "wirevet-client";
import { Service, say } from "./support";

let service: Service;
before(async () => {
  service = await Service.start("--max-streams", "1");
});
after(() => service.kill());

/** A port of our own, which does this with each connection. */
async function broken(t: TestContext, greet: (socket: Socket) => void): Promise<string> {
  const server = createServer((socket) => {
    socket.on("error", () => {});
    t.after(() => socket.destroy());
    greet(socket);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close());
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

const dead = (t: TestContext) => broken(t, (socket) => socket.destroy());
const frozen = (t: TestContext) => broken(t, () => {});

function connect(t: TestContext, address: string | string[], options: ClientOptions = {}): Client {
  const client = new Client(address, options);
  t.after(() => client.close());
  return client;
}

test("calls, watches and streams pass over dead and frozen addresses", async (t) => {
  const addresses = [await dead(t), await frozen(t), service.address];
  const fresh = () => connect(t, addresses, { timeoutMs: 3_000 });
  const run = async () => {
    const stream = fresh().stream({ contract: "llm.mind-gemini" });
    await stream.send(say());
    return (await stream.end()).counts.accepted;
  };
  const [verdict, watched, accepted] = await Promise.all([
    fresh().validate({ hindsight_credit: 1 }),
    fresh().watchHealth().next(),
    run(),
  ]);
  assert.deepEqual([verdict.status, watched.done, accepted], ["accepted", false, 1]);
});

test("when all fail, the error names each", async (t) => {
  const addresses = [await dead(t), await dead(t)];
  const client = connect(t, addresses.join(", "));
  const both = { code: "UNAVAILABLE", message: new RegExp(addresses.join(".*")) };
  await assert.rejects(client.health(), both);
  await assert.rejects(client.stream().end(), both);
});

test("a refusal that any replica would repeat is final", async (t) => {
  const client = connect(t, [service.address, await dead(t)], { contract: "no.such" });
  await assert.rejects(client.validate({}), { code: "NOT_FOUND" });
  await assert.rejects(client.stream().end(), { code: "NOT_FOUND" });
});

test("a stream can be closed while it is opening", async (t) => {
  const stream = connect(t, [await frozen(t), await frozen(t)], { timeoutMs: 600_000 }).stream();
  await stream.close();
  await assert.rejects(stream.send(say()), /is closed/);
});

test("a limit is worth a retry, and says when", async (t) => {
  const client = service.client(t, { contract: "llm.mind-gemini" });
  await new Promise((onVerdict) => client.stream({ allVerdicts: true, onVerdict }).send(say()));
  const refusal = { code: "RESOURCE_EXHAUSTED", retryable: true, retryAfterMs: 1000 };
  await assert.rejects(client.stream().end(), refusal);
});
