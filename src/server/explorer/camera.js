// Pan, zoom and pinch, and the keys that move about the graph.

import { byId } from "./dom.js";
import { select, zoom, zoomIdentity, zoomTransform } from "./vendor/d3.js";

const frame = byId("graph");
/** A drawing opens whole if that takes no less than the first scale. Otherwise it opens at the second, on its focus. */
const READABLE = 0.45;
const COMFORTABLE = 0.8;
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

/** Shows all of the drawing, unless that takes less than the `least` scale. */
function fit(least = 0) {
  const { width, height } = frame.getBoundingClientRect();
  if (!width) return;
  const whole = Math.min(1.1, (width - 24) / drawing.width, (height - 24) / drawing.height);
  const scale = whole >= least ? whole : COMFORTABLE;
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
  if (isNewStart) moved = false;
  if (moved) camera.translateBy(surface, old.x - next.start.x, old.y - next.start.y);
  else fit(READABLE);
}

frame.addEventListener("focusin", ({ target }) => {
  const [box, room] = [/** @type {Element} */ (target), frame].map((it) => it.getBoundingClientRect());
  if (box.right < room.left || box.left > room.right || box.bottom < room.top || box.top > room.bottom) {
    pan(room.left + room.width / 2 - box.left, room.top + room.height / 2 - box.top);
  }
});

/** Moves the focus to the nearest node, column or fold that way. @type {(from: Element, dx: number, dy: number) => void} */
function moveFocus(from, dx, dy) {
  const origin = from.getBoundingClientRect();
  const ahead = [...frame.querySelectorAll("[role=button]")].flatMap((element) => {
    const { left, top } = element.getBoundingClientRect();
    const along = (left - origin.left) * dx + (top - origin.top) * dy;
    const across = Math.abs((left - origin.left) * dy + (top - origin.top) * dx);
    // A column is a little to the right of its table, and in the same layer.
    return along > (dx ? origin.width / 2 : 0) ? [{ element, distance: along + 2 * across }] : [];
  });
  const [nearest] = ahead.sort((a, b) => a.distance - b.distance);
  /** @type {SVGElement | undefined} */ (nearest?.element)?.focus();
}

/** @type {Record<string, [number, number]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
/** @type {Record<string, () => void>} */
const KEYS = {
  "+": () => camera.scaleBy(surface, 1.25),
  "-": () => camera.scaleBy(surface, 0.8),
  0: () => fit(),
  Escape: () => frame.focus(),
};
frame.addEventListener("keydown", ({ key, ctrlKey, metaKey, altKey, target }) => {
  if (ctrlKey || metaKey || altKey) return;
  const arrow = ARROWS[key];
  if (!arrow) KEYS[key]?.();
  else if (target === frame) pan(-60 * arrow[0], -60 * arrow[1]);
  else moveFocus(/** @type {Element} */ (target), ...arrow);
  if (key === "Enter" && target === frame) /** @type {SVGElement | null} */ (frame.querySelector(".start"))?.focus();
});
Object.entries({ "zoom-in": "+", "zoom-out": "-", fit: "0" }).forEach(([id, key]) => (byId(id).onclick = KEYS[key]));
new ResizeObserver(() => moved || fit(READABLE)).observe(frame);
