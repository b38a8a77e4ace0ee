import { address } from "../core/address.js";
import { h } from "../core/dom.js";
import { number, plural } from "../core/text.js";
import { ago, byline, columns, heading, link, name, note, section, tag } from "../parts/basics.js";
import { severity } from "../parts/findings.js";
import { list, mainLink, pagedList, row } from "../parts/lists.js";
import { indicatorAddress } from "../parts/readings.js";

export const contracts = {
  title: "Contracts",
  feed: "contracts",
  draw: (answer) => [
    heading("Contracts"),
    byline("Those that were used in the last 24 h come first."),
    pagedList(answer, "contract", contractRow, "There is none."),
  ],
};

function contractRow({ name: contract, description, sources }) {
  const users = h("span.aside", sources ? plural(sources, "source") : "not in use");
  const line = h("div.line", mainLink(address("contracts", contract), contract), users);
  return row(contract, line, byline(description));
}

export const contract = {
  title: "Contract",
  feed: "contract",
  draw({ contract: it, senders, uses }, { name: wanted }) {
    if (!it) {
      const all = link(address("contracts"), "All contracts");
      return [heading("No such contract"), note(`No contract is called ${wanted}. `, all)];
    }
    const versions = [...new Set([...it.versions, ...it.retired])].sort((a, b) => b - a);
    const users = pagedList(uses, "sender", (each) => useRow(each, "source"), "Nobody yet.");
    const draw = (version) => versionRow(it, version, senders[version] ?? 0);
    return [
      heading(it.name, { kind: "Contract" }),
      byline(it.description, it.extends && `extends ${it.extends}`),
      section("Versions", {}, list(versions, draw, "It has no versions.")),
      section("Who sends it", { hint: "by version and release" }, users),
      columns(
        section("Indicators", {}, list(it.indicators, indicatorRow, "None.")),
        section("Rules", {}, list([...Map.groupBy(it.rules, (x) => x.code)], ruleRow, "None.")),
      ),
    ];
  },
};

function versionRow(contract, version, sources) {
  const date = contract.deprecated[version];
  const status = date ? `deprecated, to be retired on ${date}` : "accepted";
  const fields = contract.fields[version] ?? [];
  const steps = contract.migrations
    .filter((each) => each.to === version)
    .flatMap(({ from, to, ...changes }) =>
      Object.entries(changes).map(([kind, what]) =>
        h("p.said", `from ${from} to ${to}: ${kind} `, h("code", JSON.stringify(what))),
      ),
    );
  return row(
    version,
    h(
      "div.line",
      h("span.main", `Version ${version}`),
      tag(contract.retired.includes(version) ? "retired" : status),
      h("span.aside", sources ? plural(sources, "source") : "not in use"),
    ),
    steps,
    fields.length > 0 &&
      h(
        "details",
        h("summary", plural(fields.length, "field")),
        h("ul.causes", fields.map(fieldItem)),
      ),
  );
}

function fieldItem({ name: field, required, types, values, description }) {
  const choices = values.map((each) => JSON.stringify(each)).join(", ");
  return h(
    "li",
    h("code", field),
    byline(types.join(" or "), required && "required", choices, description),
  );
}

function indicatorRow({ name: indicator, description }) {
  const line = h("div.line", mainLink(indicatorAddress(indicator), name(indicator)));
  return row(indicator, line, byline(description));
}

function ruleRow([code, rules]) {
  const condition = (each) => h("li", h("code", each.when.replace(/\s+/g, " ")));
  return row(
    code,
    h("div.line", h("span.main", name(code)), severity(rules[0].severity)),
    h(
      "details",
      h("summary", plural(rules.length, "condition")),
      h("ul.causes", rules.map(condition)),
    ),
  );
}

/** Who sends which version. It is headed by its `source` or by its `contract`. */
export function useRow(each, by) {
  const { version, release, status, messages, rejected } = each;
  return row(
    [each.contract, version, each.source, release],
    h(
      "div.line",
      mainLink(address(`${by}s`, each[by]), name(each[by])),
      version && tag(`version ${version}${status === "accepted" ? "" : `, ${status}`}`),
      h("span.aside", ago(each.last_seen)),
    ),
    byline(
      release && ["release ", h("bdi", release)],
      messages && plural(messages, "message"),
      rejected && `${number(rejected)} rejected`,
    ),
  );
}
