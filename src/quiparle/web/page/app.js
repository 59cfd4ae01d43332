import { el } from "../../formats/view/dom.js";
import { findPage, recordingsPage } from "./browse.js";
import { library } from "./calls.js";
import { recordingPage } from "./correct.js";
import { nameInput, names, refreshNames, route, stopExcerpt, tell, toast } from "./parts.js";
import { voicePage, voicesPage } from "./voices.js";

// Each gives a title and a node, and may give what to do on `open` and on `close`.
const PAGES = new Map([
  ["", recordingsPage],
  ["find", findPage],
  ["recording", recordingPage],
  ["voices", voicesPage],
  ["voice", voicePage],
]);

const sought = el("input", {
  type: "search",
  placeholder: 'Words, or a "whole phrase"',
  "aria-label": "Words to find",
});
const saidBy = nameInput({ placeholder: "Said by anyone", "aria-label": "Said by" });
const links = [
  el("a", { href: route("") }, "Recordings"),
  el("a", { href: route("voices", { named: 1 }) }, "People"),
  el("a", { href: route("voices") }, "Unknown voices"),
];
const main = el("main", { tabindex: -1 });

let shown = null;
let lastHits = null; // so that Back from a recording finds the list as it was left
let visits = 0;

async function build(page, query) {
  try {
    return await (PAGES.get(page) ?? recordingsPage)(query, go);
  } catch (error) {
    return {
      title: "Error",
      node: el("section", {}, el("p", { class: "empty card failure", role: "alert" }, error.message)),
    };
  }
}

async function render() {
  const [visit, hash] = [++visits, location.hash || route("")];
  const [page, rest] = hash.slice(2).split("?");
  const query = Object.fromEntries(new URLSearchParams(rest));
  main.ariaBusy = "true";
  const next = lastHits?.hash === hash ? lastHits : { hash, ...(await build(page, query)) };
  if (visit !== visits) return next.close?.();

  stopExcerpt();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  if (shown) shown.scrollTop = main.scrollTop;
  shown?.close?.();
  shown = next;
  if (page === "find") [lastHits, sought.value, saidBy.value] = [next, query.text ?? "", query.who ?? ""];
  for (const link of links) link.ariaCurrent = link.hash === hash ? "page" : null;
  document.title = `${next.title} · quiparle`;
  main.ariaBusy = null;
  main.replaceChildren(next.node);
  main.scrollTop = next.scrollTop ?? 0;
  if (!document.activeElement.closest("[role=search]")) main.focus();
  next.open?.();
}

function go(hash) {
  lastHits = null;
  if (location.hash === hash) render();
  else location.hash = hash;
}

function search(event) {
  event.preventDefault();
  const query = { text: sought.value.trim(), who: saidBy.value.trim() };
  go(query.text || query.who ? route("find", query) : route(""));
}

const searchForm = el(
  "form",
  { role: "search", onsubmit: search },
  sought,
  saidBy,
  el("button", { class: "primary" }, "Find"),
);
document.body.append(
  el("header", { class: "bar" }, el("b", {}, "quiparle"), searchForm, el("nav", {}, links)),
  main,
  toast,
  names,
);
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.closest("dialog, input")) return;
  event.preventDefault();
  sought.focus();
  sought.select();
});
library.addEventListener("change", () => {
  lastHits = null;
  refreshNames().catch(tell);
});
addEventListener("hashchange", render);
render().then(refreshNames).catch(tell);
