// Updating the page in place, so that focus, selections and what was typed all survive.

import { present } from "./dom.js";

const HANDLERS = ["onclick", "oninput", "onsubmit"];

/** Makes the children of `root` like `fresh`. Siblings are told apart by `data-key`. */
export function patch(root, fresh) {
  const selection = document.getSelection();
  const range = selection.isCollapsed ? null : selection.getRangeAt(0).cloneRange();
  const isSelected = (node) => Boolean(range?.intersectsNode(node));
  const isFocused = (node) => node.contains(document.activeElement);
  const isFrozen = (node) => isSelected(node) && !isLive(node);

  function patchChildren(parent, wanted) {
    const existing = new Map(keyed(parent.childNodes));
    const nodes = keyed(wanted).map(([key, each]) => {
      const node = existing.get(key);
      existing.delete(key);
      if (node) patchNode(node, each);
      return node ?? each;
    });
    for (const node of existing.values()) {
      if (isFocused(node) || isFrozen(node)) node.classList?.add("gone");
      else node.remove();
    }
    // Moving a node would take its focus or selection, so the others move around it.
    let next = null;
    for (const node of nodes.reverse()) {
      const stays = successor(node) === next || isFocused(node) || isSelected(node);
      if (node.parentNode !== parent || !stays) parent.insertBefore(node, next);
      next = node;
    }
  }

  function patchNode(node, wanted) {
    if (node instanceof Text) {
      if (node.data !== wanted.data && !isFrozen(node)) node.data = wanted.data;
      return;
    }
    for (const name of node.getAttributeNames()) {
      if (name !== "open" && !wanted.hasAttribute(name)) node.removeAttribute(name);
    }
    for (const { name, value } of wanted.attributes) {
      if (node.getAttribute(name) !== value) node.setAttribute(name, value);
    }
    for (const name of HANDLERS) node[name] = wanted[name];
    patchChildren(node, [...wanted.childNodes]);
  }

  patchChildren(root, present(fresh));
}

// A level must be true even while it is selected.
const isLive = (node) => node.parentElement.closest("[data-live]") !== null;

function successor(node) {
  let next = node.nextSibling;
  while (next?.classList?.contains("gone")) next = next.nextSibling;
  return next;
}

function keyed(nodes) {
  const counts = new Map();
  return [...nodes].map((node) => {
    const kind = `${node.nodeName} ${node.dataset?.key ?? node.classList?.[0] ?? ""}`;
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
    return [`${kind} ${counts.get(kind)}`, node];
  });
}
