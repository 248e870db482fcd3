// Making elements. Text goes in as text, never as markup.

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

// Where a pointer is, in the coordinates of a drawing.
function pointer(svg, event) {
  return new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
}
