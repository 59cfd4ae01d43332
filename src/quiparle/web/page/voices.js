import { clock, counted, el } from "../../formats/view/dom.js";
import { call, change } from "./calls.js";
import { ask, excerptButton, field, hitRow, label, nameInput, pagedList, route, tell } from "./parts.js";

const SAMPLE_SECONDS = 20;

function facts(voice) {
  const parts = [voice.gender, `${clock(voice.talk_time)} in ${counted(voice.recordings, "recording")}`];
  return [...parts, voice.enrolled && "enrolled"].filter(Boolean).join(" · ");
}

function sampleButton(voice) {
  return excerptButton(label(voice), async () => {
    const [hit] = await call("samples", { who: voice.id, limit: 1, offset: 0 });
    return hit && { ...hit, end: Math.min(hit.end, hit.start + SAMPLE_SECONDS) };
  });
}

/** Let the user hear both voices before they become one. Gives that one, or false. */
async function confirmMerge(voice, other) {
  const row = (one) =>
    el(
      "li",
      {},
      sampleButton(one),
      el("div", { class: "grows" }, el("b", {}, label(one)), el("p", {}, el("small", {}, facts(one)))),
    );
  const merged = await ask(
    "Are these one person?",
    el("ul", { class: "list card" }, row(voice), row(other)),
    [
      `Merge as ${other.name ?? voice.name ?? other.id}`,
      () => change("merge", { who: voice.id, into: other.id }),
      "primary",
    ],
  );
  return merged ?? false;
}

/** Name a voice or, if that is another voice's name or id, offer to merge them. Gives the voice, or false. */
export async function nameVoice(voice, name) {
  // Naming one voice may have named this one too, since it was listed: that person must not be renamed.
  const now = await call("voice", { who: voice.id });
  const other = await call("voice", { who: name }).catch(() => null);
  if (now.name !== voice.name) {
    if (other?.id === now.id) return now;
    throw new Error(`${label(voice)} has meanwhile become ${label(now)}; open the voice to correct that`);
  }
  if (other && other.id !== voice.id) return confirmMerge(voice, other);
  return change("rename", { who: voice.id, name });
}

function voiceRow(voice) {
  const input = nameInput({
    placeholder: "Who is this?",
    "aria-label": `Name of ${voice.id}`,
    required: true,
  });
  const onsubmit = async (event) => {
    event.preventDefault();
    const named = await nameVoice(voice, input.value).catch(tell);
    if (!named) return;
    // It leaves the list of unnamed voices, and the keyboard goes on to the next.
    row.nextElementSibling?.querySelector("button").focus();
    row.remove();
    tell(`${voice.id} is now ${label(named)}.`);
  };
  const row = el(
    "li",
    {},
    sampleButton(voice),
    el(
      "div",
      { class: "grows" },
      el("a", { class: "title", href: route("voice", { who: voice.id }) }, label(voice)),
      el("p", {}, el("small", {}, facts(voice))),
    ),
    !voice.name && el("form", { class: "inline", onsubmit }, input, el("button", {}, "Name")),
  );
  return row;
}

export async function voicesPage({ named }) {
  const title = named ? "People" : "Unknown voices";
  const list = await pagedList(
    (range) => call("voices", { named: Boolean(named), ...range }),
    voiceRow,
    named
      ? "Nobody has a name yet. Listen to the unknown voices and name them."
      : "There are no unknown voices.",
  );
  const hint =
    !named &&
    el("p", { class: "muted" }, "A name holds in every recording. Give two voices one name to merge them.");
  return { title, node: el("section", {}, el("header", {}, el("h1", {}, title), hint), list) };
}

/** Ask who it really is in one recording. Gives that voice, or null. */
export function askToDetach(id, recording, voice) {
  const input = nameInput({ placeholder: "Empty: someone unknown" });
  return ask(
    `This is not ${label(voice)}`,
    [
      el("p", {}, "Only ", el("bdi", {}, recording), " changes."),
      field("Who is it? A name, or a voice's id", input),
    ],
    [
      "Detach",
      () => change("detach", { which: id, who: voice.id, to: input.value.trim() || null }),
      "primary",
    ],
  );
}

export async function voicePage({ who }, go) {
  const voice = await call("voice", { who });
  const button = (text, question, next = (changed) => route("voice", { who: changed.id })) =>
    el("button", { onclick: () => question().then((changed) => changed && go(next(changed))) }, text);

  const rename = () => {
    const input = nameInput({ value: voice.name, required: true });
    return ask(`Name ${label(voice)}`, field("Name", input), [
      "Save",
      () => nameVoice(voice, input.value),
      "primary",
    ]);
  };
  const merge = () => {
    const input = nameInput({ required: true });
    const next = async () => confirmMerge(voice, await call("voice", { who: input.value }));
    return ask(`Merge ${label(voice)}`, field("The other voice's name or id", input), [
      "Compare",
      next,
      "primary",
    ]);
  };
  const unname = () =>
    ask(`Remove the name ${voice.name}?`, el("p", {}, `The voice stays, as ${voice.id}.`), [
      "Remove the name",
      () => change("rename", { who: voice.id, name: null }),
      "primary",
    ]);
  const forget = () =>
    ask(
      `Forget ${label(voice)}?`,
      el(
        "p",
        {},
        "This erases the name, the enrolled speech and every voiceprint, for good. Turns and words stay, tied to nobody.",
      ),
      ["Forget", () => change("forget", { who: voice.id }), "danger"],
    );
  const sampleRow = (hit) => {
    const detach = () => askToDetach(hit.recording_id, hit.recording, voice);
    // With its last recording, an unknown voice is gone too.
    const next = (other) => route("voice", { who: voice.name || voice.recordings > 1 ? voice.id : other.id });
    return hitRow(hit, button("Not this person", detach, next));
  };

  const samples = await pagedList(
    (range) => call("samples", { who: voice.id, ...range }),
    sampleRow,
    "This voice is in no indexed recording.",
  );
  const node = el(
    "section",
    {},
    el(
      "header",
      {},
      el("h1", {}, label(voice)),
      el("p", { class: "muted" }, voice.name && `${voice.id} · `, facts(voice)),
    ),
    el(
      "div",
      { class: "actions" },
      button(voice.name ? "Rename" : "Name", rename),
      button("Merge", merge),
      voice.name && button("Remove the name", unname),
      button("Forget", forget, () => route("voices", { named: voice.name && 1 })),
      el("a", { href: route("find", { who: label(voice) }) }, "Everything they said"),
    ),
    samples,
  );
  return { title: label(voice), node };
}
