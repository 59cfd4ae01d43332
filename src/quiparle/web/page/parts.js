import { clock, el, iconButton } from "../../formats/view/dom.js";
import { Player, reflectPlaying } from "../../formats/view/player.js";
import { call, loadSound } from "./calls.js";

const PAGE_SIZE = 50;

/** A link to one of the pages of `app.js`. */
export function route(page, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== "" && value != null);
  return `#/${page}${given.length ? "?" : ""}${new URLSearchParams(given)}`;
}

export function label(voice) {
  return voice.name ?? voice.id;
}

export const toast = el("div", { class: "toast", role: "status" });
let fading = 0;

/** Say what was done, or what went wrong. */
export function tell(news) {
  const failed = news instanceof Error;
  toast.replaceChildren(el("p", { class: `card ${failed ? "failure" : ""}` }, failed ? news.message : news));
  clearTimeout(fading);
  fading = setTimeout(() => toast.replaceChildren(), failed ? 12000 : 4000);
}

/** A list that grows on demand. `fetchItems({limit, offset})` gives items, and `row(item)` shows one. */
export async function pagedList(fetchItems, row, whenEmpty) {
  const list = el("ul", { class: "list card" });
  const grow = async () => {
    more.disabled = true;
    try {
      // One more than is shown tells whether there are more.
      const items = await fetchItems({ limit: PAGE_SIZE + 1, offset: list.children.length });
      const rows = items.slice(0, PAGE_SIZE).map(row);
      list.append(...rows);
      more.hidden = items.length <= PAGE_SIZE;
      return rows;
    } finally {
      more.disabled = false;
    }
  };
  const onclick = () => grow().then(([first]) => first?.querySelector("button, a").focus(), tell);
  const more = el("button", { class: "more", onclick }, "Show more");
  await grow();
  return list.children.length ? el("div", {}, list, more) : el("p", { class: "empty card" }, whenEmpty);
}

let excerpt = null;

export function stopExcerpt() {
  excerpt?.close();
  excerpt = null;
}

/** A button that plays the hit that `getHit` gives, and stops any other. */
export function excerptButton(what, getHit) {
  let player = null;
  const onclick = async () => {
    const playing = player && !player.audio.paused;
    stopExcerpt();
    if (playing) return;
    const own = (player = excerpt = new Player(Infinity));
    reflectPlaying(own, button, `Play ${what}`);
    const hit = await getHit();
    if (own !== excerpt) return;
    if (!hit) return tell("This voice is in no indexed recording.");
    loadSound(own, hit.recording_id, tell);
    own.seek(hit.start);
    own.play(hit.end);
  };
  const button = iconButton("play", `Play ${what}`, () => onclick().catch(tell), "round");
  return button;
}

function marked({ text, marks }) {
  const letters = [...text]; // the library counts code points
  const parts = [];
  let done = 0;
  for (const [first, last] of marks) {
    parts.push(letters.slice(done, first).join(""), el("mark", {}, letters.slice(first, last).join("")));
    done = last;
  }
  return [...parts, letters.slice(done).join("")];
}

/** Something that was said: where, by whom, and the words if there are any. */
export function hitRow(hit, ...actions) {
  const place = route("recording", { id: hit.recording_id, at: hit.start });
  return el(
    "li",
    {},
    excerptButton(`${hit.speaker} at ${clock(hit.start)}`, () => hit),
    el(
      "div",
      { class: "grows" },
      el(
        "p",
        { class: "source" },
        el("a", { href: place, title: hit.path }, el("bdi", {}, hit.recording), ` at ${clock(hit.start)}`),
        el("a", { class: "muted", href: route("voice", { who: hit.voice }) }, hit.speaker),
        !hit.text && el("small", {}, `${(hit.end - hit.start).toFixed(1)} s`),
      ),
      el("p", { dir: "auto" }, marked(hit)),
    ),
    actions,
  );
}

/** The names in the library, for any field with `list="names"`. */
export const names = el("datalist", { id: "names" });

export async function refreshNames() {
  const named = await call("voices", { named: true, limit: 2000, offset: 0 });
  names.replaceChildren(...named.map(({ name }) => el("option", { value: name })));
}

export function nameInput(attributes) {
  return el("input", {
    type: "text",
    list: "names",
    autocomplete: "off",
    spellcheck: "false",
    ...attributes,
  });
}

export function field(title, input) {
  return el("label", { class: "field" }, title, input);
}

/**
 * A question, whose buttons are `[text, action, class]`; Enter presses the first.
 * It stays open if the action fails or gives false. It resolves to what the action gave, or to null.
 */
export function ask(title, content, ...choices) {
  return new Promise((resolve) => {
    const problem = el("p", { class: "failure", role: "alert" });
    const buttons = choices.map(([text, , kind], index) => el("button", { value: index, class: kind }, text));
    const cancel = el("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
    let outcome = null;
    const onsubmit = async (event) => {
      event.preventDefault();
      if (dialog.ariaBusy) return;
      dialog.ariaBusy = "true";
      try {
        const given = await choices[event.submitter.value][1]();
        if (given === false) return;
        outcome = given ?? true;
        dialog.close();
      } catch (error) {
        problem.textContent = error.message;
      } finally {
        dialog.ariaBusy = null;
      }
    };
    const form = el(
      "form",
      { onsubmit },
      el("h2", {}, title),
      content,
      problem,
      el("footer", {}, buttons, cancel),
    );
    // Escape waits for an action that is under way, whose outcome would be lost.
    const oncancel = (event) => dialog.ariaBusy && event.preventDefault();
    const onclose = () => {
      stopExcerpt();
      dialog.remove();
      resolve(outcome);
    };
    const dialog = el("dialog", { class: "card", "aria-label": title, oncancel, onclose }, form);
    cancel.autofocus = !form.querySelector("input, textarea");
    document.body.appendChild(dialog).showModal();
  });
}
