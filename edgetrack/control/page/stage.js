// The picture and its gestures: one pointer taps or draws a box, and two zoom and pan. Places here are shares of the frame.
const SHORTEST_DRAG = 6; // Screen pixels.
const TAP_REACH = 3;
const LARGEST_ZOOM = 12;
const ZOOM_STEP = 2;
// A finger's stroke is a scroll if it is this much taller than wide: the first if it ends in motion, or the second.
const SWIPE_ASPECTS = [2.5, 5];
const SWIPE_SPEED = 0.3; // Screen pixels a millisecond.
const STILL_MS = 80;
const DOUBLE_TAP_MS = 500;

const stage = document.querySelector("#stage");
const scene = document.querySelector("#scene");
const draft = document.querySelector("#draft");
const pointers = new Map();
const view = { zoom: 1, corner: [0, 0] }; // The corner is the picture's, in stage widths and heights.
let drag = null;
let tappedAt = -Infinity;

export const isDrawing = () => drag !== null;

export function positionBox(element, [x, y, w, h]) {
  const [left, top, width, height] = [x, y, w, h].map((share) => `${100 * share}%`);
  Object.assign(element.style, { left, top, width, height });
}

function shareIn(element, { clientX, clientY }) {
  const { left, top, width, height } = element.getBoundingClientRect();
  return [(clientX - left) / width, (clientY - top) / height];
}

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const placeOf = (event) => shareIn(scene, event).map((share) => clamp(share, 0, 1));

// What was at `from` on the stage ends up at `to`.
function moveView(factor, from, to = from) {
  const zoom = clamp(view.zoom * factor, 1, LARGEST_ZOOM);
  view.corner = view.corner.map((start, axis) => clamp(to[axis] + ((start - from[axis]) * zoom) / view.zoom, 1 - zoom, 0));
  view.zoom = zoom;
  positionBox(scene, [...view.corner, zoom, zoom]);
  document.querySelector("#zoom-out").disabled = zoom === 1;
}

function pinch() {
  const [first, second = first] = pointers.values();
  const middle = { clientX: (first.clientX + second.clientX) / 2, clientY: (first.clientY + second.clientY) / 2 };
  const span = Math.hypot(first.clientX - second.clientX, first.clientY - second.clientY);
  return { middle: shareIn(stage, middle), span: Math.max(span, 1) };
}

function draggedBox(event) {
  const [[x0, y0], [x1, y1]] = [drag.start, placeOf(event)];
  return [Math.min(x0, x1), Math.min(y0, y1), Math.abs(x1 - x0), Math.abs(y1 - y0)];
}

function isSwipe(event, width, height) {
  const inMotion = drag.speed > SWIPE_SPEED && event.timeStamp - drag.movedAt < STILL_MS;
  return event.pointerType === "touch" && height > 4 * SHORTEST_DRAG && height > width * SWIPE_ASPECTS[inMotion ? 0 : 1];
}

export function cancelDrag() {
  drag = null;
  draft.hidden = true;
}

// `onStart` is called as a pick is begun, and its answer is passed to `onPick` with the point or the finished box.
export function watchGestures({ onStart, onPick, onTooSmall }) {
  function tap({ timeStamp }) {
    if (timeStamp - tappedAt > DOUBLE_TAP_MS) onPick(drag.start, drag.begun);
    tappedAt = timeStamp;
  }
  stage.onpointerdown = (event) => {
    if (event.button === 2) return;
    stage.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event);
    if (pointers.size > 1 || event.button || event.shiftKey) cancelDrag();
    else drag = { start: placeOf(event), top: event.clientY, speed: 0, begun: onStart() };
  };
  stage.onpointermove = (event) => {
    const earlier = pointers.get(event.pointerId);
    if (!earlier) return;
    const before = pinch();
    pointers.set(event.pointerId, event);
    if (drag) {
      drag.speed = Math.abs(event.clientY - earlier.clientY) / Math.max(event.timeStamp - earlier.timeStamp, 1);
      drag.movedAt = event.timeStamp;
      positionBox(draft, draggedBox(event));
      draft.hidden = false;
    } else {
      moveView(pinch().span / before.span, before.middle, pinch().middle);
    }
  };
  stage.onpointerup = (event) => {
    if (!pointers.delete(event.pointerId) || !drag) return;
    const box = draggedBox(event);
    const [width, height] = [box[2] * scene.clientWidth, box[3] * scene.clientHeight];
    if (isSwipe(event, width, height)) scrollBy({ top: drag.top - event.clientY, behavior: "smooth" });
    else if (Math.min(width, height) >= SHORTEST_DRAG) onPick(box, drag.begun);
    else if (Math.max(width, height) < TAP_REACH) tap(event);
    else if (Math.min(width, height) > 0) onTooSmall();
    cancelDrag();
  };
  stage.onpointercancel = (event) => {
    pointers.delete(event.pointerId);
    cancelDrag();
  };
  stage.onwheel = (event) => {
    if (!event.ctrlKey && view.zoom === 1) return; // A touchpad's pinch arrives with Ctrl.
    event.preventDefault();
    const at = shareIn(stage, event);
    if (event.ctrlKey) moveView(Math.exp(clamp(-event.deltaY / 100, -0.5, 0.5)), at);
    else moveView(1, at, [at[0] - event.deltaX / stage.clientWidth, at[1] - event.deltaY / stage.clientHeight]);
  };
  document.querySelector("#zoom-in").onclick = () => moveView(ZOOM_STEP, [0.5, 0.5]);
  document.querySelector("#zoom-out").onclick = () => moveView(1 / ZOOM_STEP, [0.5, 0.5]);
}
