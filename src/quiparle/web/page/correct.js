import { clock, counted, el, iconButton } from "../../formats/view/dom.js";
import { RecordingView } from "../../formats/view/recording.js";
import { call, change, library, loadSound } from "./calls.js";
import { ask, field, label, nameInput, route, tell } from "./parts.js";
import { askToDetach, nameVoice } from "./voices.js";

async function askAboutSpeaker(id, recording, lane) {
  const voice = await call("voice", { who: lane.speaker });
  const input = nameInput({ value: voice.name, placeholder: "A name, or another voice's id" });
  const onclick = ({ target }) => target.closest("dialog").close();
  const link = el(
    "a",
    { href: route("voice", { who: voice.id }), onclick },
    counted(voice.recordings, "recording"),
  );
  const save = () => {
    const name = input.value.trim();
    if (name === (voice.name ?? "")) return true;
    return name ? nameVoice(voice, name) : change("rename", { who: voice.id, name: null });
  };
  return ask(
    `Who is ${label(voice)}?`,
    [field("Name", input), el("p", { class: "muted" }, "It holds wherever this voice is heard: ", link, ".")],
    [voice.name ? "Rename everywhere" : "Save", save, "primary"],
    ["It is someone else here", async () => (await askToDetach(id, recording, voice)) ?? false],
  );
}

function askAboutPassage(id, player, { lanes }, { start, end, stretch, lane, words }) {
  const said = { which: id, start: stretch[0], end: stretch[1], who: lanes[lane].speaker };
  const people = lanes.filter((one) => one.speaker);
  const options = people.map((one) =>
    el("option", { value: one.speaker, selected: one === lanes[lane] }, one.label),
  );
  const name = nameInput({ placeholder: "Empty: someone unknown" });
  const nameField = field("Their name, or their voice's id", name);
  const onchange = () => (nameField.hidden = Boolean(speaker.value));
  const speaker = el("select", { onchange }, options, el("option", { value: "" }, "Someone else…"));
  onchange();
  let saved = words.map(([, text]) => text).join("");
  const onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    text.form.querySelector(".primary").click();
  };
  const text = el(
    "textarea",
    { dir: "auto", rows: 5, spellcheck: "false", autofocus: true, onkeydown },
    saved,
  );
  const save = async () => {
    if (text.value !== saved) await change("correct", { ...said, text: text.value });
    saved = text.value;
    if (speaker.value !== said.who)
      await change("reassign", { ...said, to: speaker.value || name.value.trim() || null });
  };
  const listen = () => {
    player.seek(said.start);
    player.play(said.end);
    return false;
  };
  return ask(
    `Correct ${clock(start)} to ${clock(end)}`,
    [field("Speaker", speaker), nameField, words.length > 0 && field("Words", text)],
    ["Save", save, "primary"],
    ["Listen", listen],
  );
}

export async function recordingPage({ id, at }) {
  id = Number(id);
  let data = await call("view", { which: id });
  let seen = library.changes;
  const refresh = async () => {
    if (seen === library.changes) return;
    seen = library.changes;
    view.show((data = await call("view", { which: id })));
  };
  const laneAction = (lane, index) => {
    const onclick = async () => {
      await askAboutSpeaker(id, data.name, lane);
      await refresh();
      view.node.querySelectorAll(".lane .icon")[index]?.focus();
    };
    return lane.speaker && iconButton("pencil", `Name ${lane.label}`, () => onclick().catch(tell));
  };
  const onedit = (passage) =>
    askAboutPassage(id, view.player, data, passage)
      .then(refresh)
      .then(() => view.transcript.focus(passage.start), tell);
  const view = new RecordingView(data, { laneAction, onedit });
  view.node.querySelector("h1").title = data.path;
  const open = () => {
    loadSound(view.player, id, (error) => view.notice.replaceChildren(error.message));
    if (!(Number(at) >= 0)) return;
    view.player.seek(Number(at));
    view.player.play();
  };
  return { title: data.name, node: view.node, open, close: () => view.close() };
}
