import { counted, el, iconButton } from "./dom.js";
import { Lanes } from "./lanes.js";
import { Player, transport } from "./player.js";
import { Transcript } from "./transcript.js";

const SKIP_SECONDS = 5;
const ZOOM = 3;

/** One recording: player, lanes and transcript. `laneAction` and `onedit` make it correctable. */
export class RecordingView {
  constructor(data, { laneAction, onedit } = {}) {
    Object.assign(this, { laneAction, onedit });
    const player = (this.player = new Player(data.duration));
    const lanes = (this.lanes = new Lanes(player));
    const transcript = (this.transcript = new Transcript(player));
    this.keys = {
      " ": () => player.toggle(),
      k: () => player.toggle(),
      ArrowLeft: () => player.seek(player.time - SKIP_SECONDS),
      ArrowRight: () => player.seek(player.time + SKIP_SECONDS),
      p: () => transcript.step(-1),
      n: () => transcript.step(1),
      "+": () => lanes.zoom(ZOOM),
      "-": () => lanes.zoom(1 / ZOOM),
    };
    this.facts = el("p", { class: "muted" });
    this.notice = el("div", { class: "notice", role: "status" });
    const controls = el(
      "div",
      { class: "controls" },
      transport(player, (direction) => transcript.step(direction)),
      el("label", { class: "follow" }, transcript.follow, "Follow"),
      iconButton("minus", "Zoom out (-)", this.keys["-"]),
      iconButton("plus", "Zoom in (+)", this.keys["+"]),
    );
    this.node = el(
      "article",
      { class: "recording" },
      el("header", {}, el("h1", {}, data.name), this.facts),
      this.notice,
      el("section", { class: "deck card", "aria-label": "Player" }, controls, lanes.node, player.audio),
      transcript.node,
    );
    document.addEventListener("keydown", this);
    this.show(data);
  }

  /** Show the recording as it now is, and play on. */
  show(data) {
    const speakers = data.lanes.filter((lane) => lane.kind === "speaker").length;
    const words = data.passages.reduce((sum, passage) => sum + passage.words.length, 0);
    this.facts.textContent = `${counted(speakers, "speaker")} · ${words ? counted(words, "word") : "no transcript"}`;
    this.lanes.show(data.lanes, this.laneAction);
    this.transcript.show(data, this.onedit);
  }

  handleEvent(event) {
    const action = this.keys[event.key.length > 1 ? event.key : event.key.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target.closest("dialog, select, input:is([type=search], [type=text])")) return;
    if (event.key === " " && event.target.closest("button, input")) return;
    event.preventDefault();
    action();
  }

  close() {
    document.removeEventListener("keydown", this);
    this.player.close();
  }
}
