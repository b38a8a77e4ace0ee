import assert from "node:assert/strict";
import { test } from "node:test";
import { channelOptions } from "../dist/channel";
import * as pb from "../dist/generated/wirevet/v1/validation";
import { decodeValues, encode } from "../dist/json";
import { readHealth, readVerdict } from "../dist/replies";

const text = (message: unknown) => Buffer.from(encode(message)).toString();

test("numbers that JSON.stringify would hide are written out", () => {
  const message = { a: [NaN, -Infinity, 2n ** 64n], b: new Float32Array([Infinity]), c: "NaN" };
  assert.equal(
    text(message),
    '{"a":[NaN,-Infinity,18446744073709551616],"b":[Infinity],"c":"NaN"}',
  );
  assert.equal(text([Object(NaN), { toJSON: () => NaN }]), "[NaN,NaN]");
});

test("all else is written as by JSON.stringify", () => {
  const message = { a: null, b: undefined, c: new Date(0), d: '"$1\n\ud800', e: [1.5, true, {}] };
  assert.equal(text(message), JSON.stringify(message));
});

test("what would be emptied in silence is refused", () => {
  for (const value of [new Map([[1, 2]]), new Set([1]), Promise.resolve(), new Date(NaN)]) {
    assert.throws(() => encode({ value }), /^TypeError: JSON cannot hold .* \(at "value"\)\.$/);
  }
  assert.throws(() => encode(undefined), TypeError);
});

test("only integers that a number would round become bigints", () => {
  const values =
    '{"a":[-9007199254740993,9007199254740991,0.12345678901234568],"b":"\\"12345678901234567890"}';
  assert.deepEqual(decodeValues(values), {
    a: [-9007199254740993n, 9007199254740991, 0.12345678901234568],
    b: '"12345678901234567890',
  });
});

test("enum values from a newer service are never good news", () => {
  for (const value of [0, 99] as number[]) {
    const sent = pb.Verdict.create({ status: value, findings: [{ severity: value }] });
    const verdict = readVerdict(pb.Verdict.decode(pb.Verdict.encode(sent).finish()));
    assert.deepEqual([verdict.status, verdict.findings[0]?.severity], ["rejected", "error"]);

    const indicators = new Map([["x", pb.Indicator.create({ level: value })]]);
    const health = readHealth({ ...pb.Health.create({ level: value }), indicators });
    const { x } = health.indicators;
    assert.deepEqual([health.level, x?.level, x?.value], ["unknown", "unknown", null]);
  }
  assert.equal(readHealth(undefined).level, "unknown");
});

test("only local addresses skip the proxy", () => {
  const proxied = (host: string) => channelOptions(`${host}:1`)["grpc.enable_http_proxy"];
  const local = ["LocalHost", "127.9.0.1", "0.0.0.0", "[::1]", "[::]", "dns:///localhost"];
  const remote = ["localhost.example", "127.0.0.1.example", "192.0.2.1", "[2001:db8::1]"];
  assert.deepEqual([...local, ...remote].filter(proxied), remote);
});
