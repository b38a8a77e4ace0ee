import { h } from "../core/dom.js";
import { ask } from "../core/service.js";
import { redraw, state } from "../core/state.js";
import { plural } from "../core/text.js";
import { acting, field, outcome } from "../parts/actions.js";
import { byline, contractLink, heading, section } from "../parts/basics.js";
import { markedMessage, remark } from "../parts/message.js";

const MOST_VERDICTS = 20;
const TONES = { accepted: "info", ignored: "warning", rejected: "error" };

export const check = {
  title: "Check a message",
  feed: "check",
  isFixed: true,
  draw: ({ contracts }) => [
    heading("Check a message"),
    byline(
      "A dry run against the contracts in force. Nothing is recorded, and health does not change.",
    ),
    form(contracts),
    outcome(),
    state.local.checked && result(state.local.checked),
  ],
};

function form(contracts) {
  const { local } = state;
  const onsubmit = acting(async (element) => {
    const { text, contract, stream } = Object.fromEntries(new FormData(element));
    const parameters = { contract, dry_run: 1, all_verdicts: 1, whole_stream: stream ?? "false" };
    local.checked = null;
    const report = await ask("v1/validate", parameters, { method: "POST", body: text });
    local.checked = { text, report };
    const { messages, accepted, rejected, ignored } = report.summary;
    return `${plural(messages, "message")}: ${accepted} accepted, ${rejected} rejected, ${ignored} ignored.`;
  });
  // The verdict stays, to mend the message by, but must not pass for that of the new text.
  const oninput = () => {
    if (!local.checked) return;
    local.outcome = { text: "Changed since the verdict below. Check it again." };
    redraw();
  };
  const box = { name: "text", rows: 8, required: true, spellcheck: "false", autocapitalize: "off" };
  const options = ["", ...contracts].map((value) => h("option", { value }, value || "Detect it"));
  return h(
    "form.card",
    { onsubmit, oninput },
    field("A JSON message, JSON Lines, server-sent events or a table", h("textarea", box)),
    field("Contract", h("select", { name: "contract" }, options)),
    h(
      "label.tick",
      h("input", { type: "checkbox", name: "stream", value: "true" }),
      "It is a whole run",
    ),
    h("button.primary", "Check"),
  );
}

function result({ text, report }) {
  const { verdicts } = report;
  const lines = text.split(/\r?\n/);
  const key = ({ code, path, message }) => `${code} ${path} ${message}`;
  const own = new Set(verdicts.flatMap((each) => each.findings.map(key)));
  const ofTheWhole = report.findings.filter((each) => !own.has(key(each)));
  const rank = (each) => (each.status === "rejected" ? 0 : each.findings.length > 0 ? 1 : 2);
  const shown = verdicts.toSorted((a, b) => rank(a) - rank(b)).slice(0, MOST_VERDICTS);
  const omitted = report.summary.messages - shown.length;
  const starts = verdicts.map((each) => each.line);
  const textOf = ({ line }) =>
    lines.slice(line - 1, (starts.find((each) => each > line) ?? lines.length + 1) - 1).join("\n");
  return [
    ofTheWhole.length > 0 &&
      section("The input as a whole", {}, h("div.message.card", ofTheWhole.map(remark))),
    shown.map((each) => verdict(each, payload(textOf(each)))),
    omitted > 0 && h("p.hint", `And ${plural(omitted, "more message")}.`),
  ];
}

/** Without the framing of a server-sent event. */
function payload(text) {
  const data = [...text.matchAll(/^data: ?(.*)$/gm)].map(([, rest]) => rest);
  return data.length > 0 ? data.join("\n") : text.trimEnd();
}

function verdict({ line, status, contract, version, findings }, text) {
  const hint = [
    h(`span.severity.${TONES[status]}`, status),
    " ",
    contract ? [contractLink(contract), version && ` version ${version}`] : "no contract",
  ];
  return section(`Line ${line}`, { hint }, markedMessage(text, findings));
}
