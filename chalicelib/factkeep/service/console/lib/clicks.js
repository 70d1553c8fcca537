// The first click of a double click may open a dialog or remove a row. The second must not act on
// whatever has moved under the pointer, nor press the same button again.
const DOUBLE_TAP_MS = 500;
const DOUBLE_TAP_PIXELS = 24;

let first = null;
let byFinger = false;

const controlOf = (event) => event.target.closest?.("button, a, summary, label, input, select, textarea");

/** A mouse counts its clicks in `detail`. Not every browser counts taps. */
function isRepeat(event) {
  if (!first || event.detail === 0) return false;
  if (event.detail > 1) return true;
  const near = Math.hypot(event.clientX - first.x, event.clientY - first.y) < DOUBLE_TAP_PIXELS;
  return byFinger && near && event.timeStamp - first.time < DOUBLE_TAP_MS;
}

function guard(event) {
  const control = controlOf(event);
  if (!isRepeat(event)) {
    if (event.type === "click" && event.detail) {
      first = { control, x: event.clientX, y: event.clientY, time: event.timeStamp };
    }
    return;
  }
  // Selecting a word, or ticking and unticking a box, is left alone.
  const same = control === first.control || control === first.control?.control;
  if (!control || (same && !control.matches("button"))) return;
  event.preventDefault();
  event.stopPropagation();
}

export function ignoreRepeatedPresses() {
  addEventListener("pointerdown", (event) => (byFinger = event.pointerType !== "mouse"), true);
  // A drop-down opens, and the focus moves, on "mousedown".
  for (const type of ["mousedown", "click"]) addEventListener(type, guard, true);
  const heldEnter = (event) => event.repeat && event.key === "Enter" && !event.target.matches("textarea");
  addEventListener("keydown", (event) => heldEnter(event) && event.preventDefault(), true);
}
