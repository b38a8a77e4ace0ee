// Lists, and searching and paging them.

import { current, here } from "../core/address.js";
import { h } from "../core/dom.js";
import { refresh } from "../core/state.js";
import { number, plural } from "../core/text.js";
import { link, note } from "./basics.js";

const TYPING_MS = 200;
let typing;

export const row = (key, ...content) => h("li.row", { "data-key": JSON.stringify(key) }, content);

export const mainLink = (href, ...text) => h("a.main", { href }, text);

export function list(items, draw, whenEmpty) {
  const rows = items.map((each) => draw(each));
  return rows.length > 0 ? h("ul.card", rows) : h("div.card", note(whenEmpty));
}

/** The same, side by side where there is room. */
export const tiles = (items, draw, whenEmpty) => h("div.tiles", list(items, draw, whenEmpty));

export function search(what) {
  const oninput = ({ target }) => {
    history.replaceState(null, "", here({ q: target.value, page: null, before: null }));
    clearTimeout(typing);
    typing = setTimeout(refresh, TYPING_MS);
  };
  const [label, value] = [`Search ${what}`, current().parameters.q];
  return h("input", { type: "search", "aria-label": label, placeholder: label, value, oninput });
}

/** One page of a list that the service has searched. */
export function pagedList({ rows, total, page, pages }, noun, draw, whenEmpty) {
  const { q } = current().parameters;
  const count = `${plural(total, noun)}${q ? " found" : ""}`;
  return [
    h("div.tools", search(`${noun}s`), h("span.hint", count)),
    list(rows, draw, q ? "Nothing matches the search." : whenEmpty),
    pages > 1 &&
      pager(
        page > 1 && link(here({ page: page - 1 }), "Previous"),
        h("span", `Page ${number(page)} of ${number(pages)}`),
        page < pages && link(here({ page: page + 1 }), "Next"),
      ),
  ];
}

export const pager = (...parts) => h("nav.pager", { "aria-label": "Pages" }, parts);

/** What a list is narrowed to, each with a link that lifts it. */
export function filters(...names) {
  const { parameters } = current();
  const chips = names
    .filter((each) => parameters[each])
    .map((each) => {
      const href = here({ [each]: null, page: null, before: null });
      const lift = h("span", { role: "img", "aria-label": "(remove this filter)" }, "×");
      return h("a.chip", { href }, `${each} `, h("bdi", parameters[each]), " ", lift);
    });
  return chips.length > 0 && h("p.chips", chips);
}
