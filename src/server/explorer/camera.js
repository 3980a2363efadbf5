// Pan and zoom.

import { byId } from "./dom.js";

const frame = byId("graph");
const LEGIBLE = 0.5;
let [x, y, scale] = [0, 0, 1];
let drawing = { width: 1, height: 1, start: { x: 0, y: 0 } };
/** Once the user has moved the camera, a new drawing keeps its start in the same place. */
let moved = false;

/** @type {(dx: number, dy: number) => void} */
function pan(dx, dy) {
  [x, y, moved] = [x + dx, y + dy, true];
  byId("scene").setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
}

/** @param {number} factor */
function zoom(factor, aroundX = frame.clientWidth / 2, aroundY = frame.clientHeight / 2) {
  const ratio = Math.min(3, Math.max(0.05, scale * factor)) / scale;
  scale *= ratio;
  pan((x - aroundX) * (ratio - 1), (y - aroundY) * (ratio - 1));
}

/** Shows all of the drawing, or if that takes less than the `least` scale, the part around its start. */
function fit(least = 0.05) {
  const { clientWidth: width, clientHeight: height } = frame;
  scale = Math.max(least, Math.min(1.15, (width - 48) / drawing.width, (height - 110) / drawing.height));
  /** @type {(room: number, size: number, start: number) => number} */
  const place = (room, size, start) =>
    size * scale <= room ? (room - size * scale) / 2 : Math.min(24, Math.max(room - size * scale - 24, room / 2 - start * scale));
  [x, y] = [place(width, drawing.width, drawing.start.x), place(height, drawing.height, drawing.start.y)];
  pan(0, 0);
  moved = false;
}

/** @param {typeof drawing} next @param {boolean} isNewStart */
export function follow(next, isNewStart) {
  const old = drawing.start;
  drawing = next;
  if (moved && !isNewStart) pan((old.x - next.start.x) * scale, (old.y - next.start.y) * scale);
  else fit(LEGIBLE);
}

frame.addEventListener("pointermove", (event) => event.buttons === 1 && pan(event.movementX, event.movementY));
frame.addEventListener("wheel", (event) => {
  event.preventDefault();
  const { left, top } = frame.getBoundingClientRect();
  zoom(2 ** (-event.deltaY / 400), event.clientX - left, event.clientY - top);
});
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
  "+": () => zoom(1.25),
  "-": () => zoom(0.8),
  0: () => fit(),
};
frame.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => ctrlKey || metaKey || KEYS[key]?.());
Object.entries({ "zoom-in": "+", "zoom-out": "-", fit: "0" }).forEach(([id, key]) => (byId(id).onclick = KEYS[key]));
addEventListener("resize", () => moved || fit(LEGIBLE));
