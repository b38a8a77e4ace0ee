// An indicator over time, with its thresholds, incidents and releases.

import { h, svg } from "../core/dom.js";
import { duration, figure } from "../core/text.js";
import { at, badge, isDegraded, note, tone } from "./basics.js";
import { list, row } from "./lists.js";
import { timeScale, valueScale } from "./scales.js";

const HEIGHT = 270;
const [TOP, BOTTOM] = [28, HEIGHT - 40];
const CARD_PADDING = 26;
const CHARACTER = 7;
const SYMBOLS = { "<=": "≤", ">=": "≥" };

export function chart(data) {
  if (!data) return h("div.card", note("Its history has not been read yet."));
  const points = data.lines.flat();
  if (points.length === 0) return h("div.card", note("It has no history in this time."));
  const measured = points.map(([, , value]) => value).filter((each) => each !== null);
  const values = valueScale([...measured, ...data.thresholds.map((x) => x.value)], data.is_ratio);

  // It is drawn at the size at which it is shown, so that its text stays legible on a phone.
  const width = Math.max(document.getElementById("view").clientWidth - CARD_PADDING, 200);
  const left = 12 + CHARACTER * Math.max(4, ...values.ticks.map(([, label]) => label.length));
  const right = width - 16;
  const time = timeScale(data.since, data.until, (right - left) / 64);
  const x = (seconds) => left + (right - left) * time.place(seconds);
  const y = (value) => BOTTOM - (BOTTOM - TOP) * values.place(value);
  const plot = { x, y, left, right };

  const label = `The value over ${duration(data.until - data.since)}, with its level beneath`;
  const picture = svg(
    "svg.chart",
    { viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": label },
    svg(
      "g.incidents",
      data.incidents.map((each) => band(each, plot)),
    ),
    svg("g.axes", axes(time, values, plot)),
    svg("g.releases", releases(data.releases, plot)),
    svg(
      "g.lines",
      data.lines.map((each) => steps(each, plot)),
    ),
    svg("g.thresholds", thresholds(data.thresholds, plot)),
  );
  return h("figure.card", picture, legend(data));
}

function axes(time, values, { x, y, left, right }) {
  return [
    values.ticks.map(([value, label]) => [
      svg("line", { x1: left, x2: right, y1: y(value), y2: y(value) }),
      svg("text.value-tick", { x: left - 8, y: y(value) + 4 }, label),
    ]),
    svg("text.value-tick", { x: left - 8, y: BOTTOM + 17 }, "level"),
    time.ticks.map(([seconds, label]) => [
      svg("line", { x1: x(seconds), x2: x(seconds), y1: BOTTOM, y2: BOTTOM + 23 }),
      svg("text.time-tick", { x: x(seconds), y: BOTTOM + 36 }, label),
    ]),
  ];
}

function band({ level, since, until }, { x }) {
  const width = Math.max(x(until) - x(since), 2);
  return svg(`rect.band.${level}`, { x: x(since), y: TOP, width, height: BOTTOM - TOP });
}

/** The newest get their labels first, as long as there is room. */
function releases(marks, { x, right }) {
  let free = Number.POSITIVE_INFINITY;
  return marks.toReversed().map(({ at: seconds, release }) => {
    const text = release.length > 12 ? `${release.slice(0, 11)}…` : release;
    const half = (CHARACTER * text.length) / 2;
    const middle = Math.min(x(seconds), right + 16 - half);
    const fits = middle + half < free;
    if (fits) free = middle - half - 2;
    return [
      svg("line", { x1: x(seconds), x2: x(seconds), y1: fits ? TOP - 8 : TOP, y2: BOTTOM }),
      fits && svg("text", { x: middle, y: TOP - 12 }, text),
    ];
  });
}

function thresholds(all, { y, left, right }) {
  const taken = [];
  return all.map(({ level, symbol, value }) => {
    const beside = [y(value) + 13, y(value) - 5, y(value) + 26];
    const place = beside.find((each) => taken.every((other) => Math.abs(each - other) > 12));
    taken.push(place ?? beside[0]);
    const text = `${level} if ${SYMBOLS[symbol] ?? symbol} ${figure(value)}`;
    return svg(
      `g.threshold.${tone(level)}`,
      svg("line", { x1: left, x2: right, y1: y(value), y2: y(value) }),
      svg("text", { x: left + 4, y: taken.at(-1) }, text),
    );
  });
}

/** A value holds until the next one. There is a path, and a piece of the strip, for each level. */
function steps(points, { x, y }) {
  const runs = [];
  points.forEach(([seconds, level, value], index) => {
    const [from, to] = [x(seconds), x(points[index + 1]?.[0] ?? seconds)];
    const before = points[index - 1]?.[2] ?? value;
    if (runs.at(-1)?.level !== level) runs.push({ level, from, path: "" });
    const run = Object.assign(runs.at(-1), { to });
    if (value !== null) run.path += `M${from},${y(before)}V${y(value)}H${to}`;
  });
  return runs.map(({ level, from, to, path }) => {
    const height = isDegraded(level) ? (level === "red" ? 10 : 7) : 3;
    const strip = { x: from, y: BOTTOM + 13 - height / 2, width: Math.max(to - from, 2), height };
    return svg(`g.run.${tone(level)}`, svg("path", { d: path }), svg("rect", strip));
  });
}

function legend({ incidents, releases: marks, thresholds: limits }) {
  const key = (kind, text) => h(`span.key-${kind}`, h("i"), text);
  return h(
    "figcaption",
    key("value", "value"),
    limits.length > 0 && key("threshold", "threshold"),
    incidents.length > 0 && key("incident", "incident"),
    marks.length > 0 && key("release", "release first seen"),
    h("span", "times in UTC"),
  );
}

/** The chart's changes of level, in words. */
export function turnList(turns) {
  const draw = ({ at: stamp, level, value }) =>
    row(
      [stamp, level],
      h("div.line", badge(level), h("span.from", "at ", at(stamp)), h("span.value", figure(value))),
    );
  return list(turns, draw, "Its level has not changed in this time.");
}
