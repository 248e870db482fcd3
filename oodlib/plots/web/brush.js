// A round brush on a surface, worked by mouse, touch or keyboard.
//
// `view` gives the coordinates of the surface's edges, and `radius` is in those units. The brush
// calls press(at) when it goes down, drag(from, to) for each short move, and lift() at the end.

const BRUSH_KEYS = "The arrow keys move the brush, and Space puts it down or lifts it.";
const KEY_STEPS = 28; // presses of an arrow key to cross the surface

function brush(surface, { label, view, radius, press, drag, lift }) {
  const width = view.right - view.left;
  const height = view.bottom - view.top; // negative where y points up
  const ring = add(surface, "div", { class: "ring" });
  ring.style.width = `${(200 * radius) / width}%`;
  set(surface, { tabindex: 0, role: "application", "aria-label": `${label}. ${BRUSH_KEYS}` });
  let at = [view.left + width / 2, view.top + height / 2];
  let isDown = false;

  // Go to a place given as shares of the width and the height, from the top left.
  function moveTo(across, down) {
    const start = at;
    const end = [view.left + width * clamp(across, 0, 1), view.top + height * clamp(down, 0, 1)];
    const pieces = Math.ceil(distance(start, end) / (radius / 4)); // a fast stroke has no gaps
    for (let piece = 1; piece <= pieces; piece++) {
      const next = start.map((value, axis) => value + ((end[axis] - value) * piece) / pieces);
      if (isDown) drag(at, next);
      at = next;
    }
    ring.style.left = `${100 * clamp(across, 0, 1)}%`;
    ring.style.top = `${100 * clamp(down, 0, 1)}%`;
  }

  function follow(event) {
    const frame = surface.getBoundingClientRect();
    moveTo((event.clientX - frame.left) / frame.width, (event.clientY - frame.top) / frame.height);
  }

  function setDown(wanted) {
    if (wanted === isDown) return;
    isDown = wanted;
    ring.classList.toggle("down", isDown);
    if (isDown) press(at);
    else lift();
  }

  surface.onpointerdown = (event) => {
    if (!event.isPrimary || event.button !== 0) return;
    surface.setPointerCapture(event.pointerId);
    setDown(false);
    follow(event);
    setDown(true);
  };
  surface.onpointermove = (event) => {
    const isHeldByKey = isDown && !surface.hasPointerCapture(event.pointerId);
    if (event.isPrimary && !isHeldByKey) follow(event);
  };
  surface.onlostpointercapture = () => setDown(false);
  surface.onblur = () => setDown(false);
  surface.onkeydown = (event) => {
    const arrow = ARROWS[event.key];
    if (arrow) {
      const step = width / KEY_STEPS;
      const across = (at[0] - view.left + arrow.right * step) / width;
      const down = (at[1] - view.top) / height - (arrow.up * step) / Math.abs(height);
      moveTo(across, down);
    } else if (event.key === " " || event.key === "Enter") {
      if (!event.repeat) setDown(!isDown);
    } else {
      return;
    }
    event.preventDefault(); // the page must not scroll
  };
}
