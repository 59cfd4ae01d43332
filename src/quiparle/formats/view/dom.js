/** An element. Strings among the children become text nodes, so users' text is never markup. */
export function el(tag, attributes = {}, ...children) {
  const svg = tag === "svg" || tag === "path";
  const node = svg
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) node.style.setProperty(name, value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

export const ICONS = {
  play: "M8 5v14l11-7z",
  pause: "M6 5h4v14H6zM14 5h4v14h-4z",
  previous: "M6 6h2v12H6zM18 6v12l-9-6z",
  next: "M16 6h2v12h-2zM6 6v12l9-6z",
  plus: "M11 5h2v6h6v2h-6v6h-2v-6H5v-2h6z",
  pencil: "M4 20v-4l9-9 4 4-9 9zM14.5 5.5l2-2 4 4-2 2z",
  minus: "M5 11h14v2H5z",
};

export function iconButton(icon, label, onclick, kind = "") {
  const picture = el("svg", { viewBox: "0 0 24 24", "aria-hidden": "true" }, el("path", { d: ICONS[icon] }));
  return el(
    "button",
    { type: "button", class: `icon ${kind}`, "aria-label": label, title: label, onclick },
    picture,
  );
}

/** `4:05`, or `1:04:05` from an hour on. */
export function clock(seconds) {
  const [h, m, s] = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const two = (number) => String(number).padStart(2, "0");
  return h ? `${h}:${two(m)}:${two(s)}` : `${m}:${two(s)}`;
}

export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** Steps of the golden angle keep neighbouring lanes far apart in colour. */
export function hue(lane) {
  return (255 + 137.5 * lane) % 360;
}

/** The index of the last item whose key is at most `time`, or -1. The keys are sorted. */
export function lastAtOrBefore(items, time, key) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (key(items[middle]) <= time) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}
