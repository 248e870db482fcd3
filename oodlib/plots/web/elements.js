// What the playgrounds share. Text goes in as text, never as markup.

// The part of the plane in which the moons are drawn. In SVG, y points down.
const PLANE = { left: -2.7, right: 3.9, bottom: -2.4, top: 2.2, viewBox: "-2.7 -2.2 6.6 4.6" };
const ARROWS = {
  ArrowLeft: { right: -1, up: 0 },
  ArrowRight: { right: 1, up: 0 },
  ArrowUp: { right: 0, up: 1 },
  ArrowDown: { right: 0, up: -1 },
};

function fill(element, parent, attributes, text) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  if (text !== undefined) element.textContent = text;
  return parent ? parent.appendChild(element) : element;
}

const set = (element, attributes, text) => fill(element, null, attributes, text);
const add = (parent, tag, attributes = {}, text) =>
  fill(document.createElement(tag), parent, attributes, text);
const draw = (parent, tag, attributes = {}, text) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), parent, attributes, text);

const range = (count) => [...Array(count).keys()];
const distance = ([x, y], [u, v]) => Math.hypot(u - x, v - y);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
const percent = (share) => `${(100 * share).toFixed(1)}%`;

// A labelled number. The function that it returns shows a new value.
function readout(parent, name, meaning, format) {
  const cell = add(parent, "div");
  const output = add(add(cell, "b", {}, `${name} `), "output", { name });
  add(cell, "small", {}, meaning);
  return (value) => set(output, { "data-value": value }, format(value));
}

function button(parent, text, action) {
  const element = add(parent, "button", { type: "button" }, text);
  element.onclick = action;
  return element;
}

// A row of controls under a heading.
function group(parent, name) {
  const element = add(parent, "div", { class: "group", role: "group", "aria-label": name });
  add(element, "small", { "aria-hidden": true }, name);
  return element;
}

// Buttons of which one is always pressed, at first the first.
function choices(parent, name, options, choose) {
  const row = group(parent, name);
  const buttons = options.map((option) => button(row, option, () => press(option)));
  function press(chosen) {
    options.forEach((option, i) => set(buttons[i], { "aria-pressed": option === chosen }));
    choose(chosen);
  }
  press(options[0]);
}

// A slider over whole numbers, under its name and its value as `format` writes it.
function slider(parent, name, { min, max, value }, format, onChange) {
  const label = add(parent, "label", { class: "slider" });
  const words = add(label, "span");
  const input = add(label, "input", { type: "range", min, max, "aria-label": name });
  const get = () => Number(input.value);
  function show(number) {
    input.value = number;
    words.textContent = `${name} = ${format(number)}`;
    set(input, { "aria-valuetext": format(number) });
  }
  input.oninput = () => {
    show(get());
    onChange(get());
  };
  show(value);
  return { get, set: show };
}

// Give each pixel of a canvas the [red, green, blue] that `colourAt(x, y)` returns.
function paintPixels(canvas, colourAt) {
  const picture = new ImageData(canvas.width, canvas.height);
  picture.data.fill(255); // opaque
  for (let y = 0; y < canvas.height; y++) {
    for (let x = 0; x < canvas.width; x++) {
      picture.data.set(colourAt(x, y), 4 * (y * canvas.width + x));
    }
  }
  canvas.getContext("2d").putImageData(picture, 0, 0);
}

// The function that it returns runs a generator, which yields after drawing each frame, in place
// of any earlier one. A reader who has asked for less motion sees only the last frame.
function player(box) {
  let request;
  return function play(frames) {
    cancelAnimationFrame(request);
    const isCalm = matchMedia("(prefers-reduced-motion: reduce)").matches;
    let frame = frames.next();
    while (isCalm && !frame.done) frame = frames.next();
    set(box, { "aria-busy": !frame.done }); // a screen reader waits for the end
    if (!frame.done) request = requestAnimationFrame(() => play(frames));
  };
}

// Where a pointer is, in the coordinates of a drawing.
function pointer(svg, event) {
  return new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
}
