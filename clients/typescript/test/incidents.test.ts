import assert from "node:assert/strict";
import { test } from "node:test";
import { Service } from "./support";

test("incidents and mutes are the objects that the command prints", async (t) => {
  const service = await Service.start();
  t.after(() => service.kill());
  const client = service.client(t, { source: "trainer", contract: "telemetry.reward" });
  await client.validate({ hindsight_credit: -1 });
  const { mute, warning } = await client.mute({ source: "train*", seconds: 600, reason: "known" });
  assert.deepEqual([mute.source, mute.indicator, warning], ["train*", null, ""]);

  const listing = await client.incidents();
  assert.deepEqual(
    listing.incidents.map((each) => [each.source, each.level, each.muted, each.causes[0]?.code]),
    [["trainer", "red", true, "out_of_range"]],
  );
  const printed = JSON.parse(await service.json("incidents"));
  assert.deepEqual({ ...listing, mutes: await client.mutes() }, printed);
  assert.deepEqual((await client.incidents({ source: "other" })).incidents, []);

  assert.deepEqual(await client.unmute({ id: mute.id }), [mute]);
  await assert.rejects(client.unmute({ id: mute.id }), { code: "NOT_FOUND" });
  const tooLong = { source: "trainer", seconds: Infinity, reason: "for ever" };
  await assert.rejects(client.mute(tooLong), { code: "INVALID_ARGUMENT" });
});
