import { clock, el, hue, lastAtOrBefore } from "./dom.js";

// The browser lays out only the groups in sight, yet its own search still finds every word.
const GROUP = 25;
const SLACK = 0.02; // a player may land just short of where it was sent

/** The passages, with the word being said marked and kept in sight. */
export class Transcript {
  #passages = [];
  #nodes = [];
  #reach = []; // the latest end among the passages up to each one
  #marked = [];

  constructor(player) {
    this.player = player;
    this.node = el("div", { class: "transcript", tabindex: 0, role: "region", "aria-label": "Transcript" });
    this.follow = el("input", { type: "checkbox", checked: true, onchange: () => this.#reveal() });
    const letGo = () => (this.follow.checked = false);
    for (const event of ["wheel", "touchmove"]) this.node.addEventListener(event, letGo, { passive: true });
    this.node.addEventListener("pointerdown", ({ target }) => target === this.node && letGo()); // the scroll bar
    this.node.addEventListener("keydown", ({ key }) => /^(Page|Home|End|Tab|Arrow[UD])/.test(key) && letGo());
    this.node.addEventListener("pointerover", ({ target }) => {
      if (target.matches(".words")) this.#words(target.parentNode.dataset.index);
    });
    this.node.addEventListener("click", ({ target }) => this.#clicked(target));
    player.addEventListener("time", () => this.#mark());
    player.addEventListener("jump", () => {
      this.follow.checked = true;
      this.#reveal();
    });
  }

  /** `onedit(passage)`, if given, is called from a button on each passage. */
  show({ passages, lanes }, onedit) {
    [this.#passages, this.onedit] = [passages, onedit];
    let latest = 0;
    this.#reach = passages.map(({ end }) => (latest = Math.max(latest, end)));
    this.#nodes = passages.map((passage, index) => {
      const text = passage.words.map((word) => word[1]).join("");
      const length = `${(passage.end - passage.start).toFixed(1)} s`;
      return el(
        "div",
        { class: "passage", "data-index": index, "--hue": hue(passage.lane) },
        el("button", { class: "time" }, clock(passage.start)),
        el("b", { class: "who" }, lanes[passage.lane].label),
        el("p", { dir: "auto", class: text ? "words" : "length" }, text || length),
        onedit && el("button", { class: "edit quiet" }, "Correct"),
      );
    });
    // Groups that stay keep the height that they were seen at, so a correction does not move the page.
    const count = Math.ceil(passages.length / GROUP);
    const kept = [...this.node.querySelectorAll(".group")];
    kept.slice(count).forEach((group) => group.remove());
    for (let index = 0; index < count; index++) {
      const group = kept[index] ?? this.node.appendChild(el("div", { class: "group" }));
      group.replaceChildren(...this.#nodes.slice(index * GROUP, (index + 1) * GROUP));
    }
    this.#mark();
  }

  /** Go to the next passage (1), or back (-1) to the start of this one or else the one before. */
  step(direction) {
    const index = direction > 0 ? this.#at(this.player.time) + 1 : this.#at(this.player.time - 1);
    if (index < this.#passages.length) this.player.seek(this.#passages[index]?.start ?? 0);
  }

  focus(time) {
    this.#nodes[this.#at(time)]?.lastChild.focus({ preventScroll: true });
  }

  /** A passage's words as elements, which are made when it is first played or pointed at. */
  #words(index) {
    const [paragraph, { words }] = [this.#nodes[index].children[2], this.#passages[index]];
    if (words.length && !paragraph.children.length) {
      const spaced = ([, text]) => [el("span", {}, text.trimEnd()), text.endsWith(" ") ? " " : ""];
      paragraph.replaceChildren(...words.flatMap(spaced));
    }
    return paragraph.children;
  }

  #at(time) {
    return lastAtOrBefore(this.#passages, time + SLACK, (passage) => passage.start);
  }

  #clicked(target) {
    const passage = this.#passages[target.closest(".passage")?.dataset.index];
    if (!passage) return;
    if (target.matches(".edit")) return this.onedit(passage);
    if (!target.matches("button") && !getSelection().isCollapsed) return; // the reader is copying text
    const word = target.matches("span") && passage.words[[...target.parentNode.children].indexOf(target)];
    this.player.seek(word ? word[0] : passage.start);
    this.player.play();
  }

  /** Several passages are current where people talk at once. */
  #mark() {
    const time = this.player.time + SLACK;
    const current = [];
    for (let index = this.#at(this.player.time); index >= 0 && this.#reach[index] > time; index--) {
      const { end, words } = this.#passages[index];
      if (end <= time) continue;
      current.push(this.#nodes[index]);
      if (words.length) current.push(this.#words(index)[lastAtOrBefore(words, time, (word) => word[0])]);
    }
    if (current.length === this.#marked.length && current.every((node, at) => node === this.#marked[at]))
      return;
    for (const node of this.#marked) node.classList.remove("current");
    for (const node of current) node.classList.add("current");
    this.#marked = current;
    if (current.length) this.#reveal();
  }

  #reveal() {
    const node = this.#marked.at(-1) ?? this.#nodes[Math.max(0, this.#at(this.player.time))];
    if (!node || !this.follow.checked) return;
    const [box, frame] = [node.getBoundingClientRect(), this.node.getBoundingClientRect()];
    if (box.top < frame.top || box.bottom > frame.bottom - frame.height / 8)
      node.scrollIntoView({ block: "center" });
  }
}
