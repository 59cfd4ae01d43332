import { ICONS, clock, el, iconButton } from "./dom.js";

const SPEEDS = [0.75, 1, 1.25, 1.5, 2];

/** The sound and its clock. It emits "time" on every frame while playing, and "jump" after a seek. */
export class Player extends EventTarget {
  #time = 0;
  #frame = 0;
  #sources = [];
  #until = Infinity;
  #wanted = false;

  constructor(duration) {
    super();
    this.duration = duration;
    this.audio = el("audio", {
      preload: "metadata",
      onplay: () => this.#tick(),
      ontimeupdate: () => this.#read(), // a hidden tab gets no frames
      onerror: () => this.#tryNext(),
    });
  }

  get time() {
    return this.#time;
  }

  /** Play the first of these addresses that the browser can; "failed" is emitted if there is none. */
  load(...sources) {
    this.#sources = sources;
    this.#tryNext();
  }

  #tryNext() {
    if (!this.#sources.length) {
      this.pause();
      this.dispatchEvent(new Event("failed"));
      return;
    }
    this.audio.src = this.#sources.shift();
    this.audio.currentTime = this.#time;
    if (this.#wanted) this.play(this.#until);
  }

  play(until = Infinity) {
    if (!this.audio.src) return;
    [this.#until, this.#wanted] = [until, true];
    // Refused before any click on the page, or interrupted by a pause: the button shows either.
    this.audio.play().catch(() => {});
  }

  pause() {
    this.#wanted = false;
    this.audio.pause();
  }

  toggle() {
    if (this.audio.paused) this.play();
    else this.pause();
  }

  seek(time) {
    this.#time = Math.max(0, Math.min(time, this.duration));
    this.audio.currentTime = this.#time;
    this.dispatchEvent(new Event("time"));
    this.dispatchEvent(new Event("jump"));
  }

  /** Stop, and let go of what was buffered. */
  close() {
    this.pause();
    this.audio.removeAttribute("src");
    this.audio.load();
  }

  #read() {
    if (!this.audio.readyState || this.audio.seeking) return;
    this.#time = this.audio.currentTime;
    if (this.#time >= this.#until) this.pause();
    this.dispatchEvent(new Event("time"));
  }

  #tick() {
    cancelAnimationFrame(this.#frame);
    this.#read();
    if (!this.audio.paused) this.#frame = requestAnimationFrame(() => this.#tick());
  }
}

/** Keep a button's picture and label in step with the player. */
export function reflectPlaying(player, button, whenPaused) {
  const reflect = () => {
    const [icon, label] = player.audio.paused ? ["play", whenPaused] : ["pause", "Pause"];
    button.querySelector("path").setAttribute("d", ICONS[icon]);
    button.title = button.ariaLabel = label;
    button.classList.toggle(
      "waiting",
      !player.audio.paused && player.audio.readyState < player.audio.HAVE_FUTURE_DATA,
    );
  };
  for (const event of ["play", "pause", "waiting", "playing", "emptied"])
    player.audio.addEventListener(event, reflect);
}

/** The play button, the buttons that `step` through passages, the time and the speed. */
export function transport(player, step) {
  const button = iconButton("play", "Play", () => player.toggle(), "primary");
  reflectPlaying(player, button, "Play");

  const now = el("b", {}, clock(0));
  player.addEventListener("time", () => {
    const text = clock(player.time);
    if (now.textContent !== text) now.textContent = text;
  });

  const onchange = ({ target }) =>
    (player.audio.defaultPlaybackRate = player.audio.playbackRate = target.value);
  const speeds = SPEEDS.map((value) => el("option", { value, selected: value === 1 }, `${value}×`));
  return [
    button,
    iconButton("previous", "Previous passage (P)", () => step(-1)),
    iconButton("next", "Next passage (N)", () => step(1)),
    el("span", { class: "now" }, now, ` / ${clock(player.duration)}`),
    el("select", { "aria-label": "Speed", onchange }, speeds),
  ];
}
