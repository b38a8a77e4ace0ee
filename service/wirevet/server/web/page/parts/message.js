// A message, indented, with each finding beneath the field that it is about.

import { h, lines as keepingLines } from "../core/dom.js";
import { indent } from "../core/indent.js";
import { redraw, state } from "../core/state.js";
import { plural } from "../core/text.js";
import { findingName, severity } from "./findings.js";

const [SHORT_LINES, MOST_LINES] = [40, 20_000];
const CONTEXT_LINES = 4;
const [SHORT_TEXT, LONG_TEXT] = [200, 2000];
const DEEPEST_INDENT = 24;

/** A long one is folded around its faults, until the viewer asks for all of it. */
export function markedMessage(text, findings) {
  const { showsAll } = state.local;
  const lines = indent(text);
  const mayUnfold = !lines || lines.length <= MOST_LINES; // more would freeze the tab
  const view = { showsAll: showsAll && mayUnfold, isCut: false };
  const body = lines ? asJson(lines, findings, view) : asText(text, findings, view);
  const onclick = () => {
    state.local.showsAll = !showsAll;
    redraw();
  };
  const label = showsAll ? "Fold it again" : "Show all of it";
  return [
    h("div.message.card", body),
    mayUnfold && (view.isCut || showsAll) && h("button", { type: "button", onclick }, label),
  ];
}

export function remark(finding) {
  return h(
    `div.remark.${finding.severity}`,
    h("p", severity(finding.severity), " ", findingName(finding)),
    h("p", finding.message),
  );
}

function asJson(lines, findings, view) {
  const remarks = placed(lines, findings);
  const kept = view.showsAll || lines.length <= SHORT_LINES ? null : worthShowing(lines, remarks);
  const drawn = [];
  let folded = 0;
  for (const line of lines) {
    if (kept && !kept.has(line)) {
      folded += 1;
      view.isCut = true;
      continue;
    }
    if (folded) drawn.push(h("div.fold", `… ${plural(folded, "line")}`));
    folded = 0;
    drawn.push(codeLine(line, remarks.get(line), view), remarks.get(line)?.map(remark));
  }
  return drawn;
}

/** A finding about a field that is missing goes to the nearest object that is there. */
function placed(lines, findings) {
  const longest = Math.max(0, ...findings.map((each) => each.path.length));
  const near = lines.filter((each) => each.path?.length <= longest);
  const byPath = new Map(near.map((each) => [each.path, each]));
  const remarks = new Map();
  for (const finding of findings) {
    let { path } = finding;
    while (!byPath.has(path)) path = path.slice(0, Math.max(path.lastIndexOf("/"), 0));
    const line = byPath.get(path);
    remarks.set(line, [...(remarks.get(line) ?? []), finding]);
  }
  return remarks;
}

function worthShowing(lines, remarks) {
  const kept = new Set();
  lines.forEach((line, index) => {
    if (index > 0 && !remarks.has(line)) return;
    for (const near of lines.slice(Math.max(index - CONTEXT_LINES, 0), index + CONTEXT_LINES + 1)) {
      for (let each = near; each && !kept.has(each); each = each.parent) kept.add(each);
    }
  });
  for (const each of [...kept]) if (each.closer) kept.add(each.closer);
  return kept;
}

function codeLine({ depth, key, value, comma }, findings, view) {
  const most = findings ? LONG_TEXT : SHORT_TEXT;
  const string = (text, kind) => h(`bdi.${kind}`, { dir: "ltr" }, cut(text, most, view));
  const content = [
    key !== undefined && [string(JSON.stringify(key), "key"), ": "],
    string(value, value.startsWith('"') ? "string" : "plain"),
  ];
  const gravest = ["error", "warning", "info"].find((x) => findings?.some((f) => f.severity === x));
  return h(
    "div.text",
    h("span.indent", "  ".repeat(Math.min(depth, DEEPEST_INDENT))),
    h("span", gravest ? h(`mark.${gravest}`, content) : content, comma && ","),
  );
}

function cut(text, most, view) {
  if (view.showsAll || text.length <= most) return text;
  view.isCut = true;
  return `${text.slice(0, most).replace(/[\ud800-\udbff]$/, "")}…`;
}

function asText(text, findings, view) {
  const characters = [...text];
  const fault = faultOffset(characters, findings);
  const reach = view.showsAll ? characters.length : LONG_TEXT / 2;
  const [start, end] = [Math.max((fault ?? 0) - reach, 0), (fault ?? 0) + reach];
  view.isCut = start > 0 || end < characters.length;
  const part = (from, to) => keepingLines(characters.slice(from, to).join(""));
  const marked = fault !== null && h("mark.error", characters[fault] ?? "(ends here)");
  const shown = marked ? [part(start, fault), marked, part(fault + 1, end)] : part(start, end);
  return [
    h("div.text", h("span", start > 0 && "…", shown, end < characters.length && "…")),
    findings.map(remark),
  ];
}

/** Where a finding about broken JSON says that it broke. */
function faultOffset(characters, findings) {
  for (const { message } of findings) {
    if (/cut short after [\d,]+ characters/.test(message)) return characters.length;
    const [, column, line = 1] = message.match(/at column (\d+)(?: of its line (\d+))?/) ?? [];
    if (!column) continue;
    let start = 0;
    for (let n = 1; n < line; n += 1) start = characters.indexOf("\n", start) + 1;
    return Math.min(start + Number(column) - 1, characters.length);
  }
  return null;
}
