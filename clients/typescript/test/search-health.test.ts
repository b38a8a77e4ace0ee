import assert from "node:assert/strict";
import { test } from "node:test";
import { SearchHealthAccumulator } from "wirevet-client";

test("it summarises a search", () => {
  const search = new SearchHealthAccumulator();
  assert.equal(search.finish("error"), null);
  for (const [g, h] of [4, 2, 2, 0].entries()) {
    search.recordExpansion({ g, h, successors: g, frontierSize: 5 - g });
  }
  assert.deepEqual(search.finish("goal_found"), {
    ...{ searchHealthVersion: 1, nodesExpanded: 4, frontierPeak: 5, branchingEstimate: 1.5 },
    ...{ hMin: 0, hMax: 4, hMean: 2, hVariance: 2, fMin: 3, fMax: 4, pctSameH: 0.5 },
    terminationReason: "goal_found",
  });
});

test("a constant heuristic has a variance of exactly 0", () => {
  const search = new SearchHealthAccumulator();
  for (let g = 0; g < 1_000; g++) search.recordExpansion({ g, h: 0.1 });
  assert.equal(search.finish("max_nodes")?.hVariance, 0);
});

test("bad input is refused, and not counted", () => {
  const search = new SearchHealthAccumulator();
  for (const bad of [{ h: 1 / 0 }, { g: null }, { successors: -1 }, { frontier_size: 1 }]) {
    assert.throws(() => search.recordExpansion({ g: 0, h: 0, ...bad } as never), TypeError);
  }
  assert.equal(search.nodesExpanded, 0);
  assert.throws(() => search.finish("goal" as never), /goal_found/);
});
