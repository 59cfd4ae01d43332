import { clock, counted, el } from "../../formats/view/dom.js";
import { call } from "./calls.js";
import { hitRow, pagedList, route, tell } from "./parts.js";

function recordingRow({ id, name, path, duration, speakers, transcribed }) {
  return el(
    "li",
    {},
    el(
      "div",
      { class: "grows" },
      el("a", { class: "title", href: route("recording", { id }) }, name),
      el("p", { class: "path" }, path),
    ),
    el("small", {}, counted(speakers, "speaker"), transcribed ? " · transcribed" : ""),
    el("span", { class: "figure" }, clock(duration)),
  );
}

export async function recordingsPage() {
  const listed = (matching) =>
    pagedList(
      (range) => call("recordings", { matching, ...range }),
      recordingRow,
      matching
        ? "No recording has that in its path."
        : "Nothing is indexed yet. Run: quiparle index FOLDER --transcribe",
    );
  const holder = el("div", {}, await listed(""));
  const oninput = ({ target }) => {
    const typed = target.value;
    listed(typed).then((list) => typed === target.value && holder.replaceChildren(list), tell);
  };
  const filter = el("input", {
    type: "search",
    placeholder: "Filter by name or folder",
    "aria-label": "Filter by name or folder",
    oninput,
  });
  return {
    title: "Recordings",
    node: el("section", {}, el("header", {}, el("h1", {}, "Recordings"), filter), holder),
  };
}

export async function findPage({ text, who }) {
  const title = [text ?? "Everything", who && `said by ${who}`].filter(Boolean).join(", ");
  const hits = await pagedList(
    (range) => call("find", { text, who, ...range }),
    (hit) => hitRow(hit),
    "Nothing found. Words are searched in the recordings that were indexed with --transcribe.",
  );
  return { title, node: el("section", {}, el("header", {}, el("h1", {}, title)), hits) };
}
