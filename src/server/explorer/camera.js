// Pan, zoom and pinch.

import { byId } from "./dom.js";
import { select, zoom, zoomIdentity, zoomTransform } from "./vendor/d3.js";

const frame = byId("graph");
/** The scale below which a drawing does not open, so that its names can be read. */
const LEGIBLE = 0.75;
let drawing = { width: 1, height: 1, start: { x: 0, y: 0 }, focus: { x: 0, y: 0 } };
/** Once the user has moved the camera, a new drawing keeps its start in the same place. */
let moved = false;

const camera = zoom()
  .scaleExtent([0.05, 3])
  .on("zoom", (/** @type {any} */ { transform }) => {
    byId("scene").setAttribute("transform", transform);
    moved = true;
  });
const surface = select(frame).call(camera).on("dblclick.zoom", null);

/** By pixels of the screen. @type {(dx: number, dy: number) => void} */
const pan = (dx, dy) => camera.translateBy(surface, dx / zoomTransform(frame).k, dy / zoomTransform(frame).k);

/** Shows all of the drawing, or if that takes less than the `least` scale, the part around its focus. */
function fit(least = 0.05) {
  const { width, height } = frame.getBoundingClientRect();
  const scale = Math.max(least, Math.min(1.1, (width - 24) / drawing.width, (height - 24) / drawing.height));
  /** @type {(room: number, size: number, start: number) => number} */
  const place = (room, size, start) =>
    size * scale <= room ? (room - size * scale) / 2 : Math.min(12, Math.max(room - size * scale - 12, room / 2 - start * scale));
  const corner = [place(width, drawing.width, drawing.focus.x), place(height, drawing.height, drawing.focus.y)];
  camera.transform(surface, zoomIdentity.translate(...corner).scale(scale));
  moved = false;
}

/** @param {typeof drawing} next @param {boolean} isNewStart */
export function follow(next, isNewStart) {
  const old = drawing.start;
  drawing = next;
  if (moved && !isNewStart) camera.translateBy(surface, old.x - next.start.x, old.y - next.start.y);
  else fit(LEGIBLE);
}

frame.addEventListener("focusin", ({ target }) => {
  const [box, room] = [/** @type {Element} */ (target), frame].map((it) => it.getBoundingClientRect());
  if (box.right < room.left || box.left > room.right || box.bottom < room.top || box.top > room.bottom) {
    pan(room.left + room.width / 2 - box.left, room.top + room.height / 2 - box.top);
  }
});

/** @type {Record<string, () => void>} */
const KEYS = {
  ArrowLeft: () => pan(60, 0),
  ArrowRight: () => pan(-60, 0),
  ArrowUp: () => pan(0, 60),
  ArrowDown: () => pan(0, -60),
  "+": () => camera.scaleBy(surface, 1.25),
  "-": () => camera.scaleBy(surface, 0.8),
  0: () => fit(),
};
frame.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => ctrlKey || metaKey || KEYS[key]?.());
Object.entries({ "zoom-in": "+", "zoom-out": "-", fit: "0" }).forEach(([id, key]) => (byId(id).onclick = KEYS[key]));
new ResizeObserver(() => moved || fit(LEGIBLE)).observe(frame);
