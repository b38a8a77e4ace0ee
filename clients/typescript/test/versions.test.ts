import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { codes, Service, scratchFolder } from "./support";

const CONTRACT = `
format_version = 2
name = "jobs"
versioned = { field = "v", schemas = { 1 = "v1.json", 2 = "v2.json" } }
migration = [{ from = 1, to = 2, rename = { secs = "seconds" } }]
`;

test("a message comes back in the version asked for", async (t) => {
  const folder = scratchFolder();
  writeFileSync(join(folder, "contract.toml"), CONTRACT);
  writeFileSync(join(folder, "v1.json"), '{"properties": {"secs": {"type": "integer"}}}');
  writeFileSync(join(folder, "v2.json"), '{"properties": {"seconds": {"type": "number"}}}');
  const service = await Service.start("--contracts", folder);
  t.after(() => service.kill());
  const client = service.client(t, { contract: "jobs" });

  const verdict = await client.validate({ v: 2, id: 2n ** 70n, seconds: 3 }, { convertTo: 1 });
  assert.equal(verdict.converted, '{"v":1,"id":1180591620717411303424,"secs":3}');
  const refused = await client.validate({ v: 2, seconds: 0.5 }, { convertTo: 1 });
  assert.deepEqual([refused.converted, codes(refused)], [undefined, ["not_convertible"]]);
  await assert.rejects(client.validate({}, { convertTo: 1.5 }), TypeError);
});
