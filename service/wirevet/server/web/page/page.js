// Shows the view that the address names, and keeps it current.

import { current } from "./core/address.js";
import { h } from "./core/dom.js";
import { patch } from "./core/patch.js";
import { ask, Refusal } from "./core/service.js";
import { state } from "./core/state.js";
import { printable, stampOf } from "./core/text.js";
import { banner, levelInTitle } from "./parts/banner.js";
import { at, heading, note } from "./parts/basics.js";
import { menu, viewAt } from "./views/index.js";

const POLL_MS = 2000;
const PATIENCE_MS = 4000;
const LARGE_ANSWER_MS = 60_000;
const MOST_REMEMBERED = 20;

const main = document.getElementById("view");
/** The last answer for each address, to show while the service is down. */
const answers = new Map();
let shown = null;
let visits = 0;
let round = 0;
let timer;

async function poll() {
  clearTimeout(timer);
  const mine = ++round;
  const [hash, place] = [location.hash, current()];
  const view = viewAt(place);
  const isSettled = view.isFixed && shown?.visit === visits && answers.get(hash)?.has_past;
  const parameters = isSettled ? {} : { ...place.parameters, name: place.name };
  const path = `feeds/${isSettled ? "banner" : view.feed}.json`;
  const patience = view.isFixed && !isSettled ? LARGE_ANSWER_MS : PATIENCE_MS;
  let refusal = null;
  let answer = await ask(path, parameters, { patience }).catch((error) => error);
  if ([400, 404].includes(answer.status)) {
    refusal = answer; // of this address alone
    answer = await ask("feeds/banner.json", {}, { patience: PATIENCE_MS }).catch((error) => error);
  }
  if (mine !== round) return;
  timer = setTimeout(poll, answer.has_past === false ? POLL_MS / 4 : POLL_MS);
  state.lost = answer instanceof Refusal ? answer : null;
  if (!state.lost) {
    Object.assign(state, { latest: answer, heardAt: Date.now() });
    if (!isSettled && !refusal) remember(hash, answer);
  }
  if (isSettled) drawHealth();
  else show({ hash, place, view, refusal, visit: visits });
}

function remember(hash, answer) {
  answers.delete(hash);
  answers.set(hash, answer);
  if (answers.size > MOST_REMEMBERED) answers.delete(answers.keys().next().value);
}

function show(next) {
  const isFirst = shown === null;
  const hasMoved = !isFirst && shown.visit !== next.visit;
  if (hasMoved) {
    state.local = {};
    main.replaceChildren();
  }
  shown = next;
  draw();
  if (hasMoved) {
    scrollTo(0, 0);
    main.querySelector("h1")?.focus({ preventScroll: true });
  }
  if (isFirst || hasMoved)
    main.querySelector(".remark.error")?.scrollIntoView({ block: "nearest" });
}

function drawHealth() {
  patch(document.getElementById("banner"), banner());
  const subject = shown.place.name ? printable(shown.place.name) : shown.place.kind;
  document.title = [levelInTitle(), subject, "wirevet"].filter(Boolean).join(" · ");
}

function draw() {
  if (!shown) return;
  drawHealth();
  patch(document.getElementById("menu"), menu(shown.place));
  try {
    patch(main, content(shown));
  } catch (error) {
    // What was drawn before must not pass for current.
    main.replaceChildren(note("This view could not be drawn. Reload the page."));
    throw error;
  }
}

function content({ hash, place, view, refusal }) {
  const answer = answers.get(hash);
  if (refusal) return [heading(view.title), note(`The service says: ${refusal.message}.`)];
  if (!answer) return [heading(view.title), note("Nothing is known until the service answers.")];
  const problem = answer.store_problem;
  const warning =
    problem && h("p.alert", `Only health is current. The rest is old or missing: ${problem}.`);
  const isOlder = state.lost && !view.isFixed && answer !== state.latest;
  const age =
    isOlder && h("p.alert", "This view is older still: from ", at(stampOf(answer.now)), ".");
  if (answer.has_past || view.worksWithoutStore) return [age, warning, view.draw(answer, place)];
  return [heading(view.title), warning || note("Reading the store…")];
}

addEventListener("hashchange", () => {
  visits += 1;
  const place = current();
  if (state.lost) show({ hash: location.hash, place, view: viewAt(place), visit: visits });
  poll();
});
addEventListener("refresh", poll);
addEventListener("redraw", draw);
addEventListener("resize", draw);

// A hidden tab is hardly ever woken, so what it shows on its return may be hours old.
function markIfOld() {
  if (document.hidden || state.lost || !state.latest) return;
  if (Date.now() - state.heardAt < 2 * POLL_MS + PATIENCE_MS) return;
  state.lost = new Refusal("no recent answer", -1);
  draw();
}
setInterval(markIfOld, POLL_MS);
document.addEventListener("visibilitychange", () => {
  markIfOld();
  if (!document.hidden) poll();
});

// A click anywhere on a row follows its main link, unless it ends a selection.
main.addEventListener("click", ({ target }) => {
  if (target.closest("a, button") || !document.getSelection().isCollapsed) return;
  target.closest(".row")?.querySelector("a.main")?.click();
});

poll();
