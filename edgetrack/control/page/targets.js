// The list of targets. Rows are kept from picture to picture: a button that was replaced in mid-click would not fire.
import { TIMEOUT_MS, api } from "./api.js";
import { runAction, showNotice } from "./notices.js";

const UNDO_MS = 10000;

const $ = (selector, parent = document) => parent.querySelector(selector);
const rows = new Map();
const dropped = new Map(); // By id: the saved target, and the timer that ends its row.
let redrawn = null;

// The id that the next box is for, or null for a new target.
export const redrawnId = () => redrawn;

export function setRedrawn(id) {
  redrawn = id;
  for (const [each, row] of rows) $(".redraw", row).setAttribute("aria-pressed", each === id);
  $("#hint").textContent = id ? `Tap or drag anew for target ${id}.` : "Tap something to follow it, or drag a box around it.";
}

const inWords = ([pan, tilt]) =>
  `${Math.abs(pan).toFixed(1)}° ${pan < 0 ? "left" : "right"}, ${Math.abs(tilt).toFixed(1)}° ${tilt < 0 ? "down" : "up"}`;

export function showRows({ targets, paused }) {
  for (const [id, row] of rows) {
    if (dropped.has(id) || targets.some((target) => target.id === id)) continue;
    row.remove();
    rows.delete(id);
    if (id === redrawn) setRedrawn(null);
  }
  for (const { id, state, box, confidence, label, bearing } of targets) {
    if (dropped.has(id)) continue;
    const row = rows.get(id) ?? newRow(id);
    const isWaiting = paused && state === "lost";
    describe(row, state, isWaiting ? "not found yet" : `${state} ${confidence.toFixed(2)}`);
    const place = bearing && state === "tracking" ? inWords(bearing) : box.map(Math.round).join(", ");
    $(".place", row).textContent = isWaiting ? "the clip is paused" : place;
    $(".label", row).textContent = label;
  }
}

export function showRowsUnknown() {
  for (const [id, row] of rows) if (!dropped.has(id)) describe(row, "unknown", "unknown");
}

function describe(row, state, summary) {
  row.dataset.state = state;
  $(".summary", row).textContent = summary;
  $(".place", row).textContent = "";
  $(".drop", row).disabled = state === "dropped";
}

function newRow(id) {
  const row = $("#row").content.firstElementChild.cloneNode(true);
  row.style.order = $(".id", row).textContent = id;
  $(".redraw", row).onclick = () => {
    setRedrawn(id === redrawn ? null : id);
    if (redrawn) $("#stage").scrollIntoView({ block: "nearest" });
  };
  $(".save", row).onclick = () => runAction(() => save(id));
  $(".drop", row).onclick = () => runAction(() => drop(id, row));
  $(".undo", row).onclick = () => runAction(() => undo(id));
  rows.set(id, $("#targets").appendChild(row));
  return row;
}

const fetchTarget = async (id) => (await api("GET", `targets/${id}`)).blob();

async function save(id) {
  const href = URL.createObjectURL(await fetchTarget(id));
  Object.assign(document.createElement("a"), { href, download: `${id}.target` }).click();
  setTimeout(() => URL.revokeObjectURL(href), TIMEOUT_MS);
}

// The row stays where it is, so that the second tap of a double one lands on nothing.
async function drop(id, row) {
  const entry = {};
  dropped.set(id, entry);
  describe(row, "dropped", "dropped");
  if (id === redrawn) setRedrawn(null);
  try {
    const target = await fetchTarget(id);
    await api("DELETE", `targets/${id}`);
    Object.assign(entry, { target, timer: setTimeout(() => dropped.delete(id), UNDO_MS) });
  } catch (error) {
    dropped.delete(id);
    throw error;
  }
}

async function undo(id) {
  const { target, timer } = dropped.get(id) ?? {};
  if (!target) return;
  clearTimeout(timer); // If this fails, the row stays for another try.
  await api("PUT", `targets/${id}`, target);
  dropped.delete(id);
  showNotice(`target ${id} is back, and is being looked for`);
}
