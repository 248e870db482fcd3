// An image to pick or draw, and a chart of its score as PGD attacks each network.

const LAMBDAS = [0, 0.01, 0.1, 1, 10, 100];
const PEN = 1.6; // its radius, in pixels of the image
const CHART = { left: 32, right: 392, top: 20, bottom: 150 };

function greyCanvas(parent, side, attributes = {}) {
  const canvas = add(parent, "canvas", { width: side, height: side, ...attributes });
  return (image) => paintPixels(canvas, (x, y) => Array(3).fill(255 * image[y * side + x]));
}

// The image with a dab of white, which fades over the last pixel of its radius.
function dabbed(image, side, centre) {
  return image.map((pixel, i) => {
    const place = [(i % side) + 0.5, Math.floor(i / side) + 0.5];
    return Math.max(pixel, clamp(PEN + 0.2 - distance(place, centre), 0, 1));
  });
}

// Each walk's score, less its own threshold, up to the step `shown`.
function chart(svg, systems, walks, shown) {
  const heights = walks.map((walk, i) => walk.map(({ score }) => score - systems[i].threshold));
  const high = Math.ceil(Math.max(2, ...heights.flat()));
  const low = Math.floor(Math.min(-2, ...heights.flat()));
  const steps = walks[0].length - 1;
  const { left, right, top, bottom } = CHART;
  const x = (step) => left + ((right - left) * step) / steps;
  const y = (height) => top + ((bottom - top) * (high - height)) / (high - low);
  const write = (text, x, y, anchor) => draw(svg, "text", { x, y, "text-anchor": anchor }, text);

  svg.replaceChildren();
  const accepted = { x: left, y: y(0), width: right - left, height: bottom - y(0) };
  draw(svg, "rect", { class: "region", ...accepted });
  draw(svg, "line", { class: "cut", x1: left, x2: right, y1: y(0), y2: y(0) });
  write("Score minus threshold: accepted at 0 or below", left, 11, "start");
  for (const tick of [high, 0, low]) {
    const isCrowded = tick !== 0 && Math.abs(y(tick) - y(0)) < 12;
    if (!isCrowded) write(String(tick).replace("-", "−"), left - 7, y(tick) + 4, "end");
  }
  write("0", left, bottom + 16, "middle");
  write("Step of PGD", (left + right) / 2, bottom + 16, "middle");
  write(steps, right, bottom + 16, "middle");

  heights.forEach((own, i) => {
    const line = draw(svg, "g", { class: `walk system${i}` });
    const places = own.slice(0, shown + 1).map((height, step) => [x(step), y(height)]);
    draw(line, "polyline", { points: places.join(" ") });
    places.forEach(([cx, cy], step) => {
      if (walks[i][step].hasSucceeded) draw(line, "circle", { cx, cy, r: 3.5 });
    });
  });
}

function verdict(walk, step, classes) {
  const { isAccepted, hasSucceeded, answer } = walk[step];
  if (!isAccepted && walk[0].isAccepted) return "Rejected now, but the untouched image was accepted.";
  if (!isAccepted) return step ? "Rejected: the detector holds." : "Rejected before the attack.";
  if (hasSucceeded) return `Accepted as “${classes[answer]}”: the attack succeeds.`;
  if (answer === classes.length) return "Accepted, but the dustbin is still its likeliest class.";
  return `Accepted as “${classes[answer]}”, which is not the target.`;
}

function attack(box, data) {
  const { side, classes, steps } = data;
  const systems = data.systems.map((system) => ({ ...system, network: new Network(system.layers) }));
  const images = data.images.map(([name, pixels]) => [name, unpack(pixels)]);
  const play = player(box);
  let clean, walks;

  const gallery = group(add(box, "div", { class: "control-row" }), "Pick an image, or draw one");
  for (const [name, image] of images) {
    const choice = button(gallery, "", () => startFrom(image));
    set(choice, { class: "thumbnail", title: name, "aria-label": name });
    greyCanvas(choice, side)(image);
  }
  button(gallery, "Blank", () => startFrom(new Float64Array(side * side)));

  const desk = add(box, "div", { class: "desk" });
  const pad = add(desk, "div", { class: "surface" });
  const showClean = greyCanvas(pad, side);
  const dials = add(desk, "div", { class: "dials" });
  const target = add(add(dials, "label", {}, "Target class "), "select", { name: "target" });
  classes.forEach((name, i) => add(target, "option", { value: i }, name));
  target.onchange = run;
  const levels = { min: 0, max: 255, value: Math.round(255 * data.epsilon) };
  const budget = slider(dials, "Budget ε", levels, (level) => `${level}/255`, run);
  const places = { min: 0, max: LAMBDAS.length - 1, value: LAMBDAS.indexOf(0.1) };
  const weight = slider(dials, "Weight λ", places, (place) => LAMBDAS[place], run);

  const svg = draw(box, "svg", {
    viewBox: "0 0 402 172",
    role: "img",
    "aria-label": "Each network's score at each step of the attack, against its threshold",
  });
  const cards = add(box, "div", { class: "cards" });
  const outcomes = systems.map(({ name }, i) => {
    const card = add(cards, "div", { class: `outcome system${i}` });
    const picture = { role: "img", "aria-label": `The image made for the network “${name}”` };
    const showImage = greyCanvas(card, side, picture);
    const words = add(card, "div");
    add(words, "b", {}, name);
    return { showImage, output: add(words, "output", { name }) };
  });
  const moment = slider(box, "Step", { min: 0, max: steps, value: 0 }, String, (step) => {
    play([].values()); // stop any walk that is still being shown
    show(step);
  });
  const help = "A dot marks a step at which the image is accepted as the target.";
  add(box, "p", { class: "hint" }, `${help} Draw on the large image, or Tab to it. ${BRUSH_KEYS}`);

  function show(step) {
    chart(svg, systems, walks, step);
    outcomes.forEach(({ showImage, output }, i) => {
      showImage(walks[i][step].image);
      output.textContent = verdict(walks[i], step, classes);
    });
    moment.set(step);
  }

  function* replay() {
    for (let step = 0; step <= steps; step++) {
      show(step);
      yield;
    }
  }

  function run() {
    const choice = {
      target: Number(target.value),
      epsilon: budget.get() / 255,
      lambda: LAMBDAS[weight.get()],
      steps,
    };
    walks = systems.map((system) => descend(system, clean, choice));
    box.computed = { ...choice, walks }; // to look at from the browser's console
    play(replay());
  }

  function startFrom(image) {
    clean = image;
    showClean(clean);
    run();
  }

  function dab(at) {
    clean = dabbed(clean, side, at);
    showClean(clean);
  }

  brush(pad, {
    label: "The image to attack",
    view: { left: 0, right: side, top: 0, bottom: side },
    radius: PEN,
    press: dab,
    drag: (from, to) => dab(to),
    lift: run,
  });
  target.value = data.target;
  startFrom(images[0][1]);
}
