// Findings and rejected messages, as rows of a list.

import { address } from "../core/address.js";
import { h } from "../core/dom.js";
import { number, plural } from "../core/text.js";
import { ago, at, byline, link, name, section, sourceLink } from "./basics.js";
import { list, mainLink, row } from "./lists.js";

export const times = (count) => h("span.count", `× ${number(count)}`);

export const severity = (word) => h(`span.severity.${word}`, word);

export function findingName({ code, path }) {
  const place = path === "*" ? "various paths" : h("code", name(path));
  return [h("span.code", code), path && [" at ", place]];
}

export function findingAddress({ source, code, path }) {
  return address("rejected", "", { source, code, path });
}

export function findingRow(each) {
  return row(
    [each.source, each.contract, each.code, each.path],
    h("div.line", mainLink(findingAddress(each), findingName(each)), times(each.count)),
    h("p.said", each.message),
    byline(severity(each.severity), sourceLink(each.source), each.contract, [
      "last ",
      ago(each.at),
    ]),
  );
}

export function rejectedRow(each) {
  const why = (finding) => h("p.said", h("span.code", finding.code), " ", finding.message);
  return row(
    each.id,
    h(
      "div.line",
      mainLink(address("rejected", each.id), `Message ${each.id}`),
      h("span.from", "from ", sourceLink(each.source)),
      h("span.aside", at(each.at)),
    ),
    each.findings.map(why),
    each.findings_omitted > 0 &&
      h("p.hint", `and ${plural(each.findings_omitted, "more finding")}`),
    h("p.preview", each.message ?? "(its text was not kept)"),
  );
}

export function findingsSection({ findings, findings_omitted: omitted, has_past: isRead }, source) {
  const all = `All ${number(findings.length + omitted)}`;
  const more = omitted > 0 && link(address("findings", "", { source }), all);
  const rows = list(findings, findingRow, isRead ? "None." : "Not read yet.");
  return section("Findings", { hint: "last 24 h, gravest first", more }, rows);
}

export function rejectedSection({ rejected, has_past: isRead }, source, hint = "newest first") {
  const more = rejected.length > 0 && link(address("rejected", "", { source }), "Search all");
  const rows = list(rejected, rejectedRow, isRead ? "None." : "Not read yet.");
  return section("Rejected messages", { hint, more }, rows);
}
