// A chart's axes: where a time or a value lies, and which of them get a label.

import { figure, stampOf } from "../core/text.js";

const TIME_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440, 2880, 10080, 43200].map(
  (minutes) => 60 * minutes,
);

function multiples(step, low, high) {
  const first = Math.ceil(low / step - 1e-9);
  const length = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length }, (_, index) => (first + index) * step + 0);
}

/** `place` runs from 0 to 1. */
export function timeScale(since, until, mostTicks) {
  const step = TIME_STEPS.find((each) => (until - since) / each <= mostTicks) ?? TIME_STEPS.at(-1);
  const label = (at) => (at % 86400 ? stampOf(at).slice(11, 16) : stampOf(at).slice(5, 10));
  return {
    place: (at) => Math.min(Math.max((at - since) / (until - since), 0), 1),
    ticks: multiples(step, since, until).map((at) => [at, label(at)]),
  };
}

/** Words lie in the order in which they first came. */
export function valueScale(values, isRatio) {
  if (values.some((each) => typeof each === "string")) {
    const words = [...new Set(values)];
    const everyNth = Math.ceil(words.length / 8);
    return {
      place: (word) => (words.indexOf(word) + 0.5) / words.length,
      ticks: words.filter((_, n) => n % everyNth === 0).map((x) => [x, String(x).slice(0, 14)]),
    };
  }
  const low = values.reduce((a, b) => Math.min(a, b), 0);
  const high = isRatio ? 1 : values.reduce((a, b) => Math.max(a, b), 0) || 1;
  const rough = high / 4 - low / 4;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 2.5, 5, 10].map((each) => each * unit).find((each) => each >= rough) || 1;
  const [bottom, top] = [Math.floor(low / step), Math.ceil(high / step)];
  return {
    place: (value) => (value / step - bottom) / (top - bottom),
    ticks: multiples(1, bottom, top).map((each) => [each * step, figure(each * step)]),
  };
}
