import { h } from "../core/dom.js";
import { ask } from "../core/service.js";
import { number, plural } from "../core/text.js";
import { acting, outcome } from "../parts/actions.js";
import { at, badge, byline, contractLink, heading, sourceLink } from "../parts/basics.js";
import { findingName } from "../parts/findings.js";
import { filters, pagedList, row } from "../parts/lists.js";

export const drift = {
  title: "Drift",
  feed: "drift",
  draw: (answer) => [
    heading("Drift"),
    byline(
      "How accepted messages differ from their source's last release, or its earlier traffic",
      `${plural(answer.watched, "source")} watched`,
      answer.omitted > 0 && `${number(answer.omitted)} lesser changes are left out`,
    ),
    filters("source"),
    outcome(),
    pagedList(answer, "change", (each) => changeRow(each, answer.may_mute), "Nothing has changed."),
  ],
};

function changeRow(each, mayAccept) {
  const { source, path, release, baseline } = each;
  const onclick = acting(async () => {
    const { accepted } = await ask("v1/drift/accept", { source, path }, { method: "POST" });
    return `Accepted ${plural(accepted.length, "change")} as the baseline.`;
  });
  return row(
    [source, each.contract, release, each.kind, path, each.detail],
    h(
      "div.line",
      badge(each.level),
      h("span.main", findingName({ code: each.kind, path })),
      // Without a path, the service would accept every change of the source.
      mayAccept && path && h("button.aside", { type: "button", onclick }, "Accept as baseline"),
    ),
    h("p.said", each.message),
    byline(
      sourceLink(source),
      contractLink(each.contract),
      release && ["release ", h("bdi", release)],
      baseline ? ["against release ", h("bdi", baseline)] : "against its earlier traffic",
      ["since ", at(each.since)],
    ),
  );
}
