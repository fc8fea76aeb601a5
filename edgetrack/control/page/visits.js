// The latest visits, if edgetrack keeps events. Labels are users' text, so they are only ever set as text.
import { api } from "./api.js";

const POLL_MS = 2000;
const STATES = { start: "here now", found: "here now", lost: "out of sight" };

const $ = (selector, parent = document) => parent.querySelector(selector);
const rows = new Map(); // By the name of the picture.

async function showPicture(row, { picture, bytes }) {
  if (!bytes || row.dataset.bytes === String(bytes)) return;
  const bitmap = await createImageBitmap(await (await api("GET", `visits/${picture}`)).blob());
  Object.assign($("canvas", row), { width: bitmap.width, height: bitmap.height }).getContext("2d").drawImage(bitmap, 0, 0);
  bitmap.close();
  row.dataset.bytes = bytes;
}

async function show(visits) {
  $("#visits").hidden = !visits.length;
  for (const name of rows.keys()) if (!visits.some(({ picture }) => picture === name)) rows.delete(name);
  for (const { picture, id, label, origin, event, seconds, unix_time } of visits) {
    if (!rows.has(picture)) rows.set(picture, $("#visit").content.firstElementChild.cloneNode(true));
    const row = rows.get(picture);
    $(".who", row).textContent = `${id} · ${label ?? origin}`;
    $(".when", row).textContent = `${new Date(unix_time * 1000).toLocaleString()} · ${STATES[event] ?? `${seconds.toFixed(0)} s`}`;
  }
  $("#visits ul").replaceChildren(...visits.map(({ picture }) => rows.get(picture)));
  for (const visit of visits) await showPicture(rows.get(visit.picture), visit);
}

export async function pollVisits() {
  for (;;) {
    await new Promise(requestAnimationFrame);
    try {
      const { visits } = await (await api("GET", "visits")).json();
      if (!visits) return;
      await show(visits);
    } catch {
      // The picture's own request reports a fault.
    }
    await new Promise((wake) => setTimeout(wake, POLL_MS));
  }
}
