"use strict";

const TURN_MS = 600;
const FULL_HEAT = 2;
const ENDINGS = {
  mine_triggered: "hit a mine",
  full_clear: "cleared the board",
  turn_cap: "reached the turn cap",
  scan_budget_exhausted: "ran out of scans",
};

const byId = (id) => document.getElementById(id);
const { matches, total } = JSON.parse(byId("data").textContent);
let matchIndex = 0;
let turn = 1;
let timer = null;

const match = () => matches[matchIndex];
const lastTurn = () => Math.max(...match().lanes.map((lane) => lane.steps.at(-1).turn));
const findingTurns = ({ lanes }) =>
  lanes.flatMap((lane) => lane.steps.filter((step) => step.findings.length).map((step) => step.turn));
const shown = (number, digits = 0) =>
  number === null ? "–" : number.toFixed(digits).replace(/^-(?=[0.]+$)/, "");
const signed = (number, digits = 0) => (number > 0 ? "+" : "") + number.toFixed(digits);
const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

function element(tag, className = "", text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

function drawBoard(board, steps) {
  const { width, height } = match();
  const tiles = Array.from({ length: width * height }, () => element("span", "tile"));
  steps.forEach((step, index) => {
    const isInRow = step.x !== null && step.y !== null && step.x >= 0 && step.x < width;
    const tile = isInRow && tiles[step.y * width + step.x];
    if (!tile) return;
    const before = steps[index - 1] ?? { safe: 0, falseFlags: 0 };
    const pressure = step.reading ?? step.pressure;
    const opened = step.safe === null || before.safe === null ? 0 : step.safe - before.safe - 1;
    const kinds = {
      revealed: step.action === "reveal",
      flagged: step.action === "flag",
      "false-flag": step.action === "flag" && step.falseFlags > before.falseFlags,
      scanned: step.action === "scan" || tile.classList.contains("scanned"),
      mine: step.terminal === "mine_triggered",
      sensed: pressure !== null,
      dropout: pressure === null && step.confidence === 0,
      current: step.turn === turn,
    };
    for (const [name, holds] of Object.entries(kinds)) tile.classList.toggle(name, holds);
    tile.style.setProperty("--heat", `${100 * Math.min(1, Math.max(0, pressure / FULL_HEAT))}%`);
    tile.textContent = [pressure === null ? "" : shown(pressure, 2), opened > 0 ? `+${opened}` : ""]
      .filter(Boolean)
      .join("\n");
    tile.title = describe(step);
  });
  board.style.setProperty("--width", width);
  board.setAttribute("aria-label", `The board after turn ${steps.at(-1)?.turn ?? 0}`);
  board.replaceChildren(...tiles);
}

function describe(step) {
  const parts = [step.x === null ? step.action : `${step.action} (${step.x}, ${step.y})`];
  if (step.pressure !== null) parts.push(`pressure ${shown(step.pressure, 2)}`);
  if (step.confidence === 0) parts.push("dropout");
  if (step.gradient !== null) parts.push(`gradient ${shown(step.gradient, 2)}`);
  if (step.reading !== null) parts.push(`scan reads ${shown(step.reading, 2)}`);
  const events = step.events.map((name) => name.replace("_", " ")).join(", ");
  return `Turn ${step.turn}: ${parts.join(", ")}${events && ` — ${events}`}`;
}

function counters(step) {
  const adjusted = step.safe === null || step.scans === null ? null : step.safe - step.scans;
  return Object.entries({
    "Safe tiles": shown(step.safe),
    "Budget-adjusted": shown(adjusted),
    Flags: shown(step.flags),
    "False flags (audit)": shown(step.falseFlags),
    Scans: shown(step.scans),
    "Scans left": shown(step.scansLeft),
    Frontier: shown(step.frontier),
    Confidence: shown(step.frontierConfidence, 2),
  }).flatMap(([name, value]) => [element("dt", "", name), element("dd", "", value)]);
}

function timeline(lane) {
  const steps = new Map(lane.steps.map((step) => [step.turn, step]));
  return Array.from({ length: lastTurn() }, (_, index) => {
    const step = steps.get(index + 1);
    const kind = !step ? "absent" : step.findings.length ? "found" : step.turn <= turn ? "past" : "";
    const bar = element("span", kind);
    bar.style.setProperty("--confidence", `${100 * Math.min(1, step?.frontierConfidence ?? 0)}%`);
    bar.onclick = () => seek(index + 1);
    return bar;
  });
}

function findings(lane, steps) {
  const item = (where, { severity, code, text }, now) =>
    element("li", `${severity}${now ? " now" : ""}`, `${where}: ${severity} ${code}: ${text}`);
  const atTurns = steps.flatMap((step) =>
    step.findings.map((each) => item(`Turn ${step.turn}`, each, step.turn === turn)),
  );
  return [...atTurns.reverse(), ...lane.problems.map((each) => item("Trial", each))];
}

function drawLane(lane) {
  const section = byId("lane").content.firstElementChild.cloneNode(true);
  const part = (name) => section.querySelector(`.${name}`);
  const steps = lane.steps.filter((step) => step.turn <= turn);
  const step = steps.at(-1);
  part("mode").textContent = lane.mode + (lane.privileged ? " (reads the hidden board)" : "");
  drawBoard(part("board"), steps);
  part("timeline").append(...timeline(lane));
  part("findings").append(...findings(lane, steps));
  if (step) {
    const ending = Object.hasOwn(ENDINGS, step.terminal) ? ENDINGS[step.terminal] : "the trace stops";
    part("state").textContent = step === lane.steps.at(-1) ? `${ending} at turn ${step.turn}` : "playing";
    part("counters").append(...counters(step));
    part("action").textContent = describe(step);
  }
  return section;
}

function goTo(wanted) {
  turn = Math.min(Math.max(wanted, 1), lastTurn());
  byId("slider").value = turn;
  byId("turn").textContent = `Turn ${turn} of ${lastTurn()}`;
  byId("lanes").replaceChildren(...match().lanes.map(drawLane));
  if (turn === lastTurn()) pause();
}

function pause() {
  clearInterval(timer);
  timer = null;
  byId("play").textContent = "Play";
}

function togglePlay() {
  if (timer !== null) return pause();
  if (turn === lastTurn()) goTo(1);
  timer = setInterval(() => goTo(turn + 1), TURN_MS);
  byId("play").textContent = "Pause";
}

function seek(wanted) {
  pause();
  goTo(wanted);
}

function nextFinding() {
  const turns = findingTurns(match()).sort((a, b) => a - b);
  seek(turns.find((each) => each > turn) ?? turns[0] ?? turn);
}

function showMatch(index) {
  if (!matches[index]) return;
  matchIndex = index;
  const { role, lanes, seed, delta, cell, settings, cellMean, cellPairs } = match();
  const verb = delta < 0 ? "trails" : delta > 0 ? "leads" : "ties with";
  const margin = delta ? ` by ${plural(Math.abs(delta), "budget-adjusted safe tile")}` : "";
  const title = { failure: "The failure: ", success: "The success: " }[role] ?? "";
  byId("headline").textContent = `${title}${lanes[0].mode} ${verb} ${lanes[1].mode}${margin}`;
  byId("headline").className = delta < 0 ? "loss" : delta > 0 ? "gain" : "";
  const evidence =
    cellPairs > 1
      ? `Over this cell's ${cellPairs} matched seeds the mean is ${signed(cellMean, 2)}.`
      : "One seed is an example, not evidence.";
  byId("context").textContent = `Seed ${seed}, in the cell “${cell}” (${settings}). ${evidence}`;
  byId("match").selectedIndex = index;
  byId("finding").hidden = !findingTurns(match()).length;
  byId("slider").max = lastTurn();
  [...byId("leaders").children].forEach((each, n) => each.setAttribute("aria-current", n === index));
  seek(1);
}

function listMatches() {
  matches.forEach((each, index) => {
    const { role, lanes, seed, delta, cell } = each;
    const faults = findingTurns(each).length || lanes.some((lane) => lane.problems.length);
    const label = `${signed(delta)} ${lanes[0].mode}, seed ${seed}${faults ? ", findings" : ""}; ${cell}`;
    byId("match").append(element("option", "", label));
    if (!role) return;
    const button = element("button", "", `${index + 1}. The ${role}`);
    button.onclick = () => showMatch(index);
    byId("leaders").append(button);
  });
  const roles = matches.map((each) => each.role);
  const notices = [
    roles.includes("success") && !roles.includes("failure") &&
      "There is no failure to show first. Do not publish this success without one: add the files of a cell where the mode loses.",
    total > matches.length &&
      `The page holds ${matches.length} of ${total} matches; choose others with --mode and --seed.`,
  ].filter(Boolean);
  Object.assign(byId("notice"), { textContent: notices.join(" "), hidden: !notices.length });
}

const ACTIONS = {
  first: () => seek(1),
  back: () => seek(turn - 1),
  play: togglePlay,
  step: () => seek(turn + 1),
  last: () => seek(Infinity),
  finding: nextFinding,
};
const KEYS = {
  " ": ACTIONS.play,
  arrowleft: ACTIONS.back,
  arrowright: ACTIONS.step,
  home: ACTIONS.first,
  end: ACTIONS.last,
  f: ACTIONS.finding,
  n: () => showMatch(matchIndex + 1),
  p: () => showMatch(matchIndex - 1),
};

for (const [id, action] of Object.entries(ACTIONS)) byId(id).onclick = action;
byId("slider").oninput = (event) => seek(event.target.valueAsNumber);
byId("match").onchange = (event) => showMatch(event.target.selectedIndex);
byId("audit").onchange = (event) => document.body.classList.toggle("audit", event.target.checked);
// A button keeps Space if it was reached with Tab. After a click, Space should play.
document.addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
document.addEventListener("keydown", (event) => {
  const action = KEYS[event.key.toLowerCase()];
  const isTaken = event.key === " " && event.target.matches("button, select, [type=checkbox]");
  if (!action || isTaken || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
});
listMatches();
showMatch(0);
