import { address, here } from "../core/address.js";
import { h, lines } from "../core/dom.js";
import { plural } from "../core/text.js";
import {
  at,
  byline,
  contractLink,
  facts,
  heading,
  link,
  note,
  section,
  sourceLink,
} from "../parts/basics.js";
import { findingRow, rejectedRow } from "../parts/findings.js";
import { filters, list, pagedList, pager, search } from "../parts/lists.js";
import { markedMessage, remark } from "../parts/message.js";

export const findings = {
  title: "Findings",
  feed: "findings",
  draw: (answer) => [
    heading("Findings"),
    byline("Of the last 24 h, counted by source, code and path. The gravest come first."),
    filters("source"),
    pagedList(answer, "finding", findingRow, "There were none."),
  ],
};

export const rejected = {
  title: "Rejected messages",
  feed: "rejected",
  draw: (answer, { parameters }) => [
    heading("Rejected messages"),
    filters("source", "code", "path"),
    answer.findings.length > 0 && list(answer.findings.slice(0, 3), findingRow),
    h("div.tools", search("rejected messages"), h("span.hint", "newest first")),
    list(answer.rejected, rejectedRow, whyNone(answer, parameters)),
    (parameters.before || answer.before) &&
      pager(
        parameters.before && link(here({ before: null }), "Newest"),
        answer.before && h("span", "Searched back to ", at(answer.searched_to)),
        answer.before && link(here({ before: answer.before }), "Older"),
      ),
  ],
};

function whyNone(answer, { code, q }) {
  if (answer.before) return "None so far. There are older ones to search.";
  if (q) return "Nothing matches the search.";
  if (!code) return "None.";
  return "No rejected message has this finding. Accepted messages are counted, but not kept.";
}

export const message = {
  title: "Rejected message",
  feed: "message",
  isFixed: true,
  draw({ message: it }, { name: id }) {
    if (!it) {
      const all = link(address("rejected"), "All rejected messages");
      const why = `There is no message ${id}. It may have aged out, or been replayed. `;
      return [heading("No such message"), note(why, all)];
    }
    const { source, findings: found } = it;
    const text = it.cells ? asObject(it.cells) : it.message;
    const hint = [plural(found.length, "finding"), it.cells && "a table's row, under its header"];
    const more = link(address("rejected", "", { source }), "Others of this source");
    const notKept = "Its text was not kept: it was too large, or unreadable and perhaps private.";
    return [
      heading(`Message ${id}`, { kind: "Rejected" }),
      byline(
        ["from ", sourceLink(source)],
        it.release && ["release ", h("bdi", it.release)],
        it.contract
          ? [contractLink(it.contract), it.version && ` version ${it.version}`]
          : "no contract",
        at(it.received_at),
        `line ${it.line}`,
        it.masked && "secrets and private fields are masked",
      ),
      section(
        "What is wrong",
        { hint: hint.filter(Boolean).join(" in "), more },
        text === null
          ? h("div.message.card", note(notKept), found.map(remark))
          : markedMessage(text, found),
      ),
      it.metadata && section("Metadata", {}, facts(...Object.entries(it.metadata).map(spelled))),
      text !== null && asKept(it.message),
    ];
  },
};

function asObject(cells) {
  return `{${cells.map((pair) => pair.map((each) => JSON.stringify(each)).join(":"))}}`;
}

const spelled = ([key, value]) => [key, h("code", JSON.stringify(value))];

const asKept = (text) => h("details", h("summary", "As one text, to copy"), h("pre", lines(text)));
