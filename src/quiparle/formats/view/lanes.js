import { clock, el, hue } from "./dom.js";

const TICK_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400];
const TICK_PIXELS = 70;
const NARROWEST_SECONDS = 15;

/** A row for each speaker and for music, over a stretch of time that keeps the playhead in sight. */
export class Lanes {
  #start = 0;
  #width = 0;
  #rows = [];

  constructor(player) {
    this.player = player;
    this.span = this.whole = player.duration || 1;
    this.ticks = el("div", {
      class: "ticks",
      role: "slider",
      tabindex: 0,
      "aria-label": "Position",
      "aria-valuemax": Math.ceil(player.duration),
    });
    this.head = el("div", { class: "playhead" });
    this.list = el("div", { class: "rows" });
    this.node = el(
      "div",
      { class: "lanes" },
      el("div", { class: "ruler" }, this.ticks, this.head),
      this.list,
    );

    const scrub = (event) => {
      const share = (event.clientX - this.ticks.getBoundingClientRect().left) / this.#width;
      player.seek(this.#start + Math.max(0, Math.min(share, 0.999)) * this.span);
    };
    this.node.addEventListener("pointerdown", (event) => {
      if (event.button || !event.target.closest(".ticks, .track")) return;
      this.node.setPointerCapture(event.pointerId);
      scrub(event);
    });
    this.node.addEventListener("pointermove", (event) => {
      if (this.node.hasPointerCapture(event.pointerId)) scrub(event);
    });
    player.addEventListener("time", () => this.#place());
    new ResizeObserver(() => {
      this.#width = this.ticks.clientWidth;
      this.node.style.setProperty("--height", `${this.node.clientHeight}px`);
      this.#draw();
    }).observe(this.node);
  }

  /** `action(lane, index)` may give a button for the end of a lane's heading. */
  show(lanes, action) {
    this.#rows = lanes.map((lane) => ({ spans: lane.spans, path: el("path") }));
    const rows = lanes.map((lane, index) => {
      const onclick = () => this.#playNext(lane.spans);
      const name = el(
        "button",
        { class: "name", title: `${lane.label}: play the next turn`, onclick },
        lane.label,
      );
      const box = {
        class: "track",
        viewBox: "0 0 1000 1",
        preserveAspectRatio: "none",
        "aria-hidden": "true",
      };
      return el(
        "div",
        { class: `lane ${lane.kind}`, "--hue": hue(index) },
        el("div", { class: "heading" }, name, action?.(lane, index), el("small", {}, clock(lane.seconds))),
        el("svg", box, this.#rows[index].path),
      );
    });
    this.list.replaceChildren(...rows);
    this.#draw();
  }

  zoom(factor) {
    this.span = Math.min(this.whole, Math.max(NARROWEST_SECONDS, this.span / factor));
    this.#moveTo(this.player.time - this.span / 2);
  }

  #playNext(spans) {
    const next = spans.find(([start]) => start > this.player.time + 0.01) ?? spans[0];
    if (!next) return;
    this.player.seek(next[0]);
    this.player.play();
  }

  #moveTo(start) {
    this.#start = Math.max(0, Math.min(start, this.whole - this.span));
    this.#draw();
  }

  #place() {
    const time = Math.min(this.player.time, this.whole);
    const share = (time - this.#start) / this.span;
    if (share < 0 || share > 1.001) return this.#moveTo(time - this.span / 10);
    this.head.style.transform = `translateX(${share * this.#width}px)`;
    if (this.ticks.ariaValueText !== clock(time)) {
      [this.ticks.ariaValueNow, this.ticks.ariaValueText] = [Math.floor(time), clock(time)];
    }
  }

  #draw() {
    const end = this.#start + this.span;
    const x = (time) => (1000 * (Math.max(this.#start, Math.min(time, end)) - this.#start)) / this.span;
    for (const { spans, path } of this.#rows) {
      const seen = spans.filter((span) => span[1] > this.#start && span[0] < end);
      path.setAttribute("d", seen.map(([from, to]) => `M${x(from)} 0H${x(to)}V1H${x(from)}z`).join(""));
    }
    const room = (TICK_PIXELS * this.span) / this.#width;
    const step = TICK_STEPS.find((seconds) => seconds >= room) ?? this.span;
    const ticks = [];
    for (let time = Math.ceil(this.#start / step) * step; time < end - 0.7 * room; time += step) {
      ticks.push(el("span", { "--at": `${x(time) / 10}%` }, clock(time)));
    }
    this.ticks.replaceChildren(...ticks);
    this.#place();
  }
}
