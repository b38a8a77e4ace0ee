import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { inspect } from "node:util";
import { Client } from "wirevet-client";
import { Service, say, scratchFolder } from "./support";

const folder = scratchFolder();
const file = (name: string) => join(folder, name);
const token = "s3cret-0123456789";
const mutual = {
  tlsCa: file("server.crt"),
  tlsClientCert: file("client.crt"),
  tlsClientKey: file("client.key"),
};
let service: Service;

before(async () => {
  for (const name of ["server", "client"]) {
    const command = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=${name}
      -addext subjectAltName=IP:127.0.0.1 -out ${name}.crt -keyout ${name}.key`;
    execFileSync("openssl", command.split(/\s+/), { cwd: folder, stdio: "pipe" });
  }
  writeFileSync(file("tokens"), `${token} read write\n`);
  service = await Service.start(
    ...["--token-file", file("tokens"), "--tls-client-ca", file("client.crt")],
    ...["--tls-cert", file("server.crt"), "--tls-key", file("server.key")],
  );
});
after(() => service.kill());

test("every kind of call carries the token, over mutual TLS", async (t) => {
  const client = service.client(t, { ...mutual, tlsCa: readFileSync(mutual.tlsCa), token });
  const stream = client.stream({ contract: "llm.mind-gemini" });
  await stream.send(say());
  assert.equal((await stream.end()).counts.accepted, 1);
  assert.equal((await client.history()).stream_completion?.at(-1)?.value, 1);
  assert.equal((await client.watchHealth().next()).done, false);
  assert.ok(!inspect(client, { depth: null, showHidden: true }).includes(token));
});

test("the token comes from the environment unless one is given", async (t) => {
  process.env.WIREVET_TOKEN = token;
  t.after(() => delete process.env.WIREVET_TOKEN);
  await service.client(t, mutual).health();
  for (const other of ["", "another"]) {
    const refusal = { code: "UNAUTHENTICATED", retryable: false };
    await assert.rejects(service.client(t, { ...mutual, token: other }).health(), refusal);
  }
});

test("nothing gets through without TLS, trust and a certificate", async (t) => {
  for (const tls of [{}, { ...mutual, tlsCa: undefined }, { tlsCa: mutual.tlsCa }]) {
    await assert.rejects(service.client(t, { ...tls, token }).health(), { code: "UNAVAILABLE" });
  }
});

test("mistakes are found at once, and quote no secret", () => {
  for (const [options, message] of [
    [{ token: "s3cret word" }, /^The token must be one word of printable ASCII\.$/],
    [{ tlsCa: file("absent") }, /tlsCa names: ENOENT/],
    [{ tlsCa: file("tokens") }, /holds no PEM certificate/],
    [{ tlsClientCert: mutual.tlsClientCert }, /together/],
    [{ ...mutual, tlsClientKey: file("server.key") }, /its unencrypted key/],
  ] as const) {
    assert.throws(() => new Client(service.address, options), { name: "TypeError", message });
  }
});
