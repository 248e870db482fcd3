// An A-MLP that is trained again, from the same first weights, whenever its outliers change.

const DUSTBIN = 2;
const COLOURS = [[46, 143, 208], [230, 159, 0], [128, 128, 128]]; // the two moons and the dustbin
const RADIUS = 0.45; // of the brush
const SPACING = 0.2; // between painted outliers
const MOST_OUTLIERS = 300; // more would make the training slow
const STEPS_PER_FRAME = 10;

// Adam (Kingma & Ba, 2015), with PyTorch's constants. The function that it returns takes one step.
function adam(values, gradient, rate) {
  const mean = new Float64Array(values.length);
  const meanSquare = new Float64Array(values.length);
  let steps = 0;
  return () => {
    steps += 1;
    const meanScale = 1 - 0.9 ** steps;
    const squareScale = 1 - 0.999 ** steps;
    for (let i = 0; i < values.length; i++) {
      mean[i] = 0.9 * mean[i] + 0.1 * gradient[i];
      meanSquare[i] = 0.999 * meanSquare[i] + 0.001 * gradient[i] ** 2;
      values[i] -= (rate * mean[i]) / meanScale / (Math.sqrt(meanSquare[i] / squareScale) + 1e-8);
    }
    gradient.fill(0);
  };
}

// The function that it returns takes one step down the mean cross-entropy of all the points.
function trainer(network, points, labels, rate) {
  const optimisers = network.layers
    .filter((layer) => layer instanceof Linear)
    .flatMap((layer) => [
      adam(layer.weight, layer.weightGradient, rate),
      adam(layer.bias, layer.biasGradient, rate),
    ]);
  return () => {
    points.forEach((point, i) => {
      const gradient = crossEntropyGradient(network.forward(point), labels[i]);
      network.backward(gradient.map((slope) => slope / points.length));
    });
    for (const step of optimisers) step();
  };
}

// The point of the plane at given shares of its width and height, from the top left.
const pointAt = (across, down) => [
  PLANE.left + across * (PLANE.right - PLANE.left),
  PLANE.top + down * (PLANE.bottom - PLANE.top),
];

// Colour the plane by mixing the three colours in proportion to their probabilities.
function shade(canvas, network, pixelsPerUnit) {
  canvas.width = Math.round((PLANE.right - PLANE.left) * pixelsPerUnit);
  canvas.height = Math.round((PLANE.top - PLANE.bottom) * pixelsPerUnit);
  paintPixels(canvas, (x, y) => {
    const point = pointAt((x + 0.5) / canvas.width, (y + 0.5) / canvas.height);
    const [upper, lower, dustbin] = softmax(network.forward(point));
    const mixed = (c) => upper * COLOURS[0][c] + lower * COLOURS[1][c] + dustbin * COLOURS[2][c];
    return [mixed(0), mixed(1), mixed(2)];
  });
}

// The corners of a five-pointed star, for an SVG polygon.
function star([x, y]) {
  const corners = range(10).map((corner) => {
    const angle = (corner * Math.PI) / 5;
    const reach = corner % 2 === 0 ? 0.17 : 0.07;
    return [x + reach * Math.sin(angle), -y - reach * Math.cos(angle)];
  });
  return corners.join(" ");
}

function moons(box, data) {
  const edge = range(50).flatMap((i) => {
    const share = i / 50;
    return [pointAt(share, 0), pointAt(1, share), pointAt(1 - share, 1), pointAt(0, 1 - share)];
  });
  const play = player(box);
  let outliers = [];
  let held = []; // the outliers that are being dragged
  let tool = "Paint";

  // What each tool does as the brush goes from one point to the next.
  const tools = {
    Paint(from, to) {
      const hasRoom = outliers.every((outlier) => distance(outlier, to) >= SPACING);
      if (hasRoom && outliers.length < MOST_OUTLIERS) outliers.push([...to]);
    },
    Drag(from, to) {
      for (const outlier of held) {
        outlier[0] = clamp(outlier[0] + to[0] - from[0], PLANE.left, PLANE.right);
        outlier[1] = clamp(outlier[1] + to[1] - from[1], PLANE.bottom, PLANE.top);
      }
    },
    Erase(from, to) {
      outliers = outliers.filter((outlier) => distance(outlier, to) > RADIUS);
    },
  };

  const controls = add(box, "div", { class: "control-row" });
  choices(controls, "Brush", Object.keys(tools), (name) => (tool = name));
  const layouts = group(controls, "Outliers");
  for (const [name, points] of [...data.layouts, ["None", []]]) {
    button(layouts, name, () => arrange(points));
  }

  const surface = add(box, "div", { class: "surface" });
  const canvas = add(surface, "canvas");
  const svg = draw(surface, "svg", { viewBox: PLANE.viewBox, "aria-hidden": true });
  data.points.forEach(([x, y], i) => {
    draw(svg, "circle", { cx: x, cy: -y, r: 0.04, class: `class${data.labels[i]}` });
  });
  const crosses = draw(svg, "path", { class: "crosses" });
  for (const probe of data.probes) draw(svg, "polygon", { class: "probe", points: star(probe) });

  const numbers = add(box, "div", { class: "numbers" });
  const showEdge = readout(numbers, "Edge", "rejected; at 100% the regions are closed", percent);
  const showProbes = readout(numbers, "Probes", `of the ${data.probes.length} rejected`, String);
  const showId = readout(numbers, "ID", "points rejected", percent);
  const progress = add(box, "p", { class: "hint" });
  add(box, "p", { class: "hint" }, `Use a mouse or a finger, or Tab to the picture. ${BRUSH_KEYS}`);

  function markOutliers() {
    const cross = ([x, y]) => `M${x - 0.05} ${-y - 0.05}l0.1 0.1m0 -0.1l-0.1 0.1`;
    set(crosses, { d: outliers.map(cross).join("") });
  }

  function* retrain() {
    const network = new Network(data.network);
    const points = [...data.points, ...outliers.map((outlier) => [...outlier])];
    const labels = [...data.labels, ...outliers.map(() => DUSTBIN)];
    const takeStep = trainer(network, points, labels, data.rate);
    const full = outliers.length >= MOST_OUTLIERS ? " Erase some to paint more." : "";
    const count = `Outliers: ${outliers.length}.${full}`;
    const rejected = (these) => these.filter((p) => argmax(network.forward(p)) === DUSTBIN).length;
    box.computed = { network, points, labels }; // to look at from the browser's console

    for (let step = 1; step <= data.steps; step++) {
      takeStep();
      const isLast = step === data.steps;
      if (step % STEPS_PER_FRAME !== 0 && !isLast) continue;
      shade(canvas, network, isLast ? 30 : 9);
      showEdge(rejected(edge) / edge.length);
      showProbes(rejected(data.probes));
      showId(rejected(data.points) / data.points.length);
      progress.textContent = `Training step ${step} of ${data.steps}. ${count}`;
      yield;
    }
  }

  function arrange(points) {
    outliers = points.map((point) => [...point]);
    markOutliers();
    play(retrain());
  }

  function apply(from, to) {
    tools[tool](from, to);
    markOutliers();
  }

  brush(surface, {
    label: "The two moons, their outliers, and the regions of the network's three answers",
    view: PLANE,
    radius: RADIUS,
    press(at) {
      held = outliers.filter((outlier) => distance(outlier, at) <= RADIUS);
      apply(at, at);
    },
    drag: apply,
    lift: () => play(retrain()),
  });
  arrange(data.layouts[0][1]);
}
