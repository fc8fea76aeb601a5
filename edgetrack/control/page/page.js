// Show each picture with its status, and turn what the user draws, types or loads into commands.
import { api } from "./api.js";
import { runAction, showFault, showNotice } from "./notices.js";
import { cancelDrag, isDrawing, positionBox, watchGestures } from "./stage.js";
import { redrawnId, setRedrawn, showRows, showRowsUnknown } from "./targets.js";
import { pollVisits } from "./visits.js";

const RETRY_MS = 1000;
const OVERDUE_MS = 1000; // A picture this late prompts a request for the status,
const ANSWER_MS = 1500; // which must be answered in this time.
const FAULTS = { 401: "wrong token", 429: "too many viewers", 503: "camera down" };

const $ = (selector) => document.querySelector(selector);
const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));
const viewer = Math.random().toString(36).slice(2);
let shown = null; // The status of the picture on screen.

function showState(state, words = state.replace("_", " ")) {
  $("#state").dataset.state = state;
  $("#state").textContent = words;
}

function show(status, bitmap) {
  shown = status;
  const canvas = Object.assign($("#picture"), { width: bitmap.width, height: bitmap.height });
  canvas.getContext("2d").drawImage(bitmap, 0, 0);
  $("#viewer").style.setProperty("--aspect", status.size[0] / status.size[1]);
  $("#stage").dataset.frame = status.frame;
  $("#stage").classList.remove("stale");
  $("#viewer").hidden = $("aside").hidden = false;

  const { targets } = status;
  const tracked = targets.filter(({ state }) => state === "tracking").length;
  if (targets.length > 1) showState(tracked ? "tracking" : "lost", `tracking ${tracked} of ${targets.length}`);
  else showState(status.state);
  const pace = status.paused
    ? `${status.ended ? "ended" : "paused"} at frame ${status.frame}`
    : `${status.rate.toFixed(1)} frames/s · latency ${(status.latency * 1000).toFixed(1)} ms`;
  $("#figures").textContent = `${status.size.join("×")} · ${pace}`;
  $("#pause").hidden = status.paused === null;
  const verb = status.ended ? "Quit" : status.paused ? "Play" : "Pause";
  if ($("#pause").textContent !== verb) $("#pause").textContent = verb;
  $("#boxes").replaceChildren(...targets.map(newBox));
  showRows(status);
  showFault("");
}

function showFailure(error) {
  const hasQuit = shown?.ended && error.status !== 401 && error.status !== 429;
  showState(hasQuit ? "ended" : "fault", hasQuit ? "ended" : (FAULTS[error.status] ?? "offline"));
  $("#figures").textContent = "";
  $("#stage").classList.add("stale");
  $("#boxes").replaceChildren();
  showRowsUnknown();
  showFault(hasQuit ? "" : error.message);
}

function newBox({ id, state, box, confidence, label }) {
  const element = document.createElement("div");
  element.className = box[1] < shown.size[1] / 15 ? "box high" : "box";
  element.dataset.state = state;
  const tag = element.appendChild(document.createElement("span"));
  tag.textContent = [id, state === "lost" ? state : confidence.toFixed(2), label].filter(Boolean).join(" · ");
  positionBox(element, box.map((pixels, index) => pixels / shown.size[index % 2]));
  return element;
}

async function fetchPicture() {
  const reply = await api("GET", `view.jpg?viewer=${viewer}`);
  return [JSON.parse(reply.headers.get("Edgetrack-Status")), await createImageBitmap(await reply.blob())];
}

// A slow camera is told from a hung link by whether the status still comes.
async function watchLink(request) {
  let isPending = true;
  request.catch(() => {}).then(() => (isPending = false));
  await sleep(OVERDUE_MS);
  while (isPending) {
    await api("GET", "status", undefined, ANSWER_MS).catch((error) => isPending && showFailure(error));
    await sleep(OVERDUE_MS);
  }
}

// One request at a time, so a slow link gets fewer pictures and never older ones.
async function pollPictures() {
  for (;;) {
    await new Promise(requestAnimationFrame); // A hidden tab gets none, and so asks for nothing.
    if (isDrawing()) continue;
    const request = fetchPicture();
    watchLink(request);
    try {
      const [status, bitmap] = await request;
      if (!isDrawing()) show(status, bitmap);
      bitmap.close();
    } catch (error) {
      showFailure(error);
      await sleep(RETRY_MS);
    }
  }
}

async function addTarget(body) {
  const id = redrawnId();
  const answer = await (await api(id ? "PUT" : "POST", id ? `targets/${id}` : "targets", body)).json();
  setRedrawn(null);
  if (answer.warning) showNotice(answer.warning, "warning");
  return answer.id;
}

const asPick = (numbers) => (numbers.length === 2 ? { point: numbers } : { box: numbers });
const isOnBox = (pick, box) => pick.length === 2 && pick.every((at, axis) => at >= box[axis] && at <= box[axis] + box[axis + 2]);

// The picture stands still during a drag, and the server keeps that frame to learn from.
watchGestures({
  // If holding fails, so does adding, and that is reported.
  onStart: () => ({ frame: shown.frame, held: api("POST", "hold", { frame: shown.frame }).catch(() => {}) }),
  onPick(shares, { frame, held }) {
    const pixels = shares.map((share, index) => share * shown.size[index % 2]);
    const isOnTarget = shown.targets.some(({ id, state, box }) => state === "tracking" && id !== redrawnId() && isOnBox(pixels, box));
    if (isOnTarget) showNotice("that is a target already: to pick a part of it, drag a box");
    else runAction(() => held.then(() => addTarget({ ...asPick(pixels), frame })));
  },
  onTooSmall: () => showNotice("that box is too small to draw at this size: zoom in first"),
});
document.onkeydown = (event) => {
  if (event.key !== "Escape") return;
  cancelDrag();
  setRedrawn(null);
};

$("#typed").onsubmit = (event) => {
  event.preventDefault();
  const numbers = $("#typed-box").value.trim().split(/[\s,]+/).map(Number);
  runAction(() => addTarget(asPick(numbers)).then(() => event.target.reset()));
};
$("#pause").onclick = () =>
  runAction(async () => {
    const isQuit = shown.ended;
    await api("POST", shown.paused ? "play" : "pause").catch((error) => {
      // On Quit, edgetrack may exit before its answer is out.
      if (!isQuit || error.status) throw error;
    });
  });
$("#load").onclick = () => $("#file").click();
$("#file").onchange = ({ target: input }) =>
  runAction(async () => {
    const [file] = input.files;
    try {
      // The server would hang up on a larger one before the browser reads its answer.
      if (file.size >= input.dataset.limit) throw new Error(`the file ${file.name} is too large to be a saved target`);
      const id = await addTarget(file);
      const isWaiting = shown.paused && !shown.ended;
      showNotice(`loaded as target ${id}${isWaiting ? ": press Play, and it will be looked for" : ""}`);
    } finally {
      input.value = "";
    }
  });

setRedrawn(null);
pollPictures();
pollVisits();
