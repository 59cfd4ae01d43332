import { el } from "./dom.js";
import { RecordingView } from "./recording.js";

const embedded = (id) => JSON.parse(document.getElementById(id).textContent);
const report = new RecordingView(embedded("recording"));
document.body.append(el("main", {}, report.node));

function askForFile(reason) {
  const onchange = ({ target }) => {
    if (!target.files.length) return;
    report.notice.replaceChildren();
    report.player.load(URL.createObjectURL(target.files[0]));
  };
  const picker = el("input", { type: "file", onchange });
  report.notice.replaceChildren(el("label", {}, `${reason} Choose the recording to listen along: `, picker));
}

report.player.addEventListener("failed", () => askForFile("This browser cannot play that format."));
const sound = embedded("sound");
if (sound) {
  const text = atob(sound);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  report.player.load(URL.createObjectURL(new Blob([bytes], { type: "audio/webm" })));
} else {
  askForFile("This report holds no sound.");
}
