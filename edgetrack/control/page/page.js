// Boxes are in the frame's own pixels everywhere; only positionBox() and pointIn() know the size on screen.
const RETRY_MS = 1000;
const TIMEOUT_MS = 15000;
const SHORTEST_DRAG = 6;

const $ = (selector, parent = document) => parent.querySelector(selector);
const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));
const stage = $("#stage");
const rows = new Map();
let shown = null; // The status of the picture on screen.
let drag = null;

async function api(method, path, body) {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  const headers = { Authorization: `Bearer ${encodeURIComponent(token)}` };
  if (body instanceof Blob) {
    headers["Content-Type"] = "application/octet-stream";
  } else if (body) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const reply = await fetch(`api/${path}`, { method, headers, body, signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => {
    throw new Error("edgetrack does not answer: it has stopped, or the network is down");
  });
  if (reply.ok) return reply;
  const { error } = await reply.json().catch(() => ({ error: reply.statusText }));
  throw Object.assign(new Error(error), { status: reply.status });
}

function showNotice(text) {
  $("#notice").textContent = text && `${text[0].toUpperCase()}${text.slice(1)}.`;
}

async function runAction(action) {
  showNotice("");
  try {
    await action();
  } catch (error) {
    showNotice(error.message);
  }
}

function positionBox(element, [x, y, w, h]) {
  const [across, down] = shown.size.map((side) => (value) => `${(100 * value) / side}%`);
  Object.assign(element.style, { left: across(x), top: down(y), width: across(w), height: down(h) });
}

function pointIn(event) {
  const { left, top, width, height } = stage.getBoundingClientRect();
  const shares = [(event.clientX - left) / width, (event.clientY - top) / height];
  return shares.map((share, axis) => Math.min(Math.max(share, 0), 1) * shown.size[axis]);
}

function showState(state, words = state.replace("_", " ")) {
  $("#state").dataset.state = state;
  $("#state").textContent = words;
}

function show(status, bitmap) {
  shown = status;
  const canvas = Object.assign($("#picture"), { width: bitmap.width, height: bitmap.height });
  canvas.getContext("2d").drawImage(bitmap, 0, 0);
  stage.style.setProperty("--aspect", status.size[0] / status.size[1]);
  stage.dataset.frame = status.frame;
  stage.hidden = $("aside").hidden = false;

  const { targets } = status;
  const tracked = targets.filter(({ state }) => state === "tracking").length;
  if (targets.length > 1) showState(tracked ? "tracking" : "lost", `tracking ${tracked} of ${targets.length}`);
  else showState(status.state);
  const pace = status.paused
    ? `paused at frame ${status.frame}`
    : `${status.rate.toFixed(1)} frames/s · latency ${(status.latency * 1000).toFixed(1)} ms`;
  $("#figures").textContent = `${status.size.join("×")} · ${pace}`;
  $("#pause").hidden = status.paused === null;
  const verb = status.paused ? "Play" : "Pause";
  if ($("#pause").textContent !== verb) $("#pause").textContent = verb;
  $("#boxes").replaceChildren(...targets.map(newBox));
  showRows(targets);
}

function newBox({ id, state, box, confidence }) {
  const element = document.createElement("div");
  element.className = box[1] < shown.size[1] / 15 ? "box high" : "box";
  element.dataset.state = state;
  const label = element.appendChild(document.createElement("span"));
  label.textContent = `${id} · ${state === "lost" ? state : confidence.toFixed(2)}`;
  positionBox(element, box);
  return element;
}

// Rows are kept from picture to picture: a button that was replaced in mid-click would not fire.
function showRows(targets) {
  for (const [id, row] of rows) {
    if (targets.some((target) => target.id === id)) continue;
    row.remove();
    rows.delete(id);
  }
  for (const { id, state, box, confidence } of targets) {
    const row = rows.get(id) ?? newRow(id);
    row.dataset.state = state;
    $(".summary", row).textContent = `${state} ${confidence.toFixed(2)}`;
    $(".place", row).textContent = box.map(Math.round).join(", ");
  }
}

function newRow(id) {
  const row = $("#row").content.firstElementChild.cloneNode(true);
  row.style.order = $(".id", row).textContent = id;
  $(".save", row).onclick = () => runAction(() => save(id));
  $(".drop", row).onclick = () => runAction(() => api("DELETE", `targets/${id}`));
  rows.set(id, $("#targets").appendChild(row));
  return row;
}

async function save(id) {
  const href = URL.createObjectURL(await (await api("GET", `targets/${id}`)).blob());
  Object.assign(document.createElement("a"), { href, download: `${id}.target` }).click();
  setTimeout(() => URL.revokeObjectURL(href), TIMEOUT_MS);
}

// One request at a time, so a slow link gets fewer pictures and never older ones.
async function pollPictures() {
  let failing = false;
  for (;;) {
    await new Promise(requestAnimationFrame); // A hidden tab gets none, and so asks for nothing.
    if (drag) continue;
    try {
      const reply = await api("GET", "view.jpg");
      const bitmap = await createImageBitmap(await reply.blob());
      if (!drag) show(JSON.parse(reply.headers.get("Edgetrack-Status")), bitmap);
      bitmap.close();
      if (failing) showNotice("");
      failing = false;
    } catch (error) {
      failing = true;
      showState(error.status === 503 ? "camera_down" : "offline");
      $("#figures").textContent = "";
      showNotice(error.message);
    }
    stage.classList.toggle("stale", failing);
    if (failing) await sleep(RETRY_MS);
  }
}

function draggedBox(event) {
  const [[x0, y0], [x1, y1]] = [drag.start, pointIn(event)];
  return [Math.min(x0, x1), Math.min(y0, y1), Math.abs(x1 - x0), Math.abs(y1 - y0)];
}

function endDrag() {
  drag = null;
  $("#draft").hidden = true;
}

// The picture stands still during a drag, and the server keeps that frame to learn from.
stage.onpointerdown = (event) => {
  if (event.button || drag) return;
  stage.setPointerCapture(event.pointerId);
  const { frame } = shown;
  // If holding fails, so does adding, and that is reported.
  const held = api("POST", "hold", { frame }).catch(() => {});
  drag = { pointer: event.pointerId, start: pointIn(event), frame, held };
};
stage.onpointermove = (event) => {
  if (drag?.pointer !== event.pointerId) return;
  positionBox($("#draft"), draggedBox(event));
  $("#draft").hidden = false;
};
stage.onpointerup = (event) => {
  if (drag?.pointer !== event.pointerId) return;
  const [box, { frame, held }] = [draggedBox(event), drag];
  endDrag();
  if ((Math.min(box[2], box[3]) * stage.clientWidth) / shown.size[0] < SHORTEST_DRAG) return;
  runAction(() => held.then(() => api("POST", "targets", { box, frame })));
};
stage.onpointercancel = endDrag;
document.onkeydown = (event) => {
  if (event.key === "Escape") endDrag();
};

$("#typed").onsubmit = (event) => {
  event.preventDefault();
  const box = $("#typed-box").value.trim().split(/[\s,]+/).map(Number);
  runAction(() => api("POST", "targets", { box }).then(() => event.target.reset()));
};
$("#pause").onclick = () => runAction(() => api("POST", shown.paused ? "play" : "pause"));
$("#load").onclick = () => $("#file").click();
$("#file").onchange = ({ target: input }) =>
  runAction(async () => {
    const [file] = input.files;
    try {
      // The server would hang up on a larger one before the browser reads its answer.
      if (file.size >= input.dataset.limit) throw new Error(`the file ${file.name} is too large to be a saved target`);
      await api("POST", "targets", file);
    } finally {
      input.value = "";
    }
  });

pollPictures();
