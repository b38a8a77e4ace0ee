// An indicator's recent past as a row of bars, each the worst of its stretch of time.

import { svg } from "../core/dom.js";
import { duration } from "../core/text.js";
import { tone } from "./basics.js";

const HEIGHT = 20;

export function trend({ seconds, bars }) {
  const levels = bars.map((each) => each?.level);
  const worst = ["red", "amber", "green"].find((each) => levels.includes(each)) ?? "unknown";
  const attributes = {
    viewBox: `0 0 ${bars.length} ${HEIGHT}`,
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": `At worst ${worst} in the last ${duration(seconds)}`,
  };
  const floor = svg("rect.floor", { y: HEIGHT - 1, width: bars.length, height: 1 });
  return svg("svg.trend", attributes, floor, bars.map(bar));
}

function bar(point, x) {
  if (!point) return null;
  const height = HEIGHT * (0.2 + 0.8 * (point.height ?? 0));
  return svg(`rect.bar.${tone(point.level)}`, { x, y: HEIGHT - height, width: 0.8, height });
}
