// Score histograms with a threshold to slide. An input is accepted when its score is at most that.

const [WIDTH, HEIGHT, BINS] = [400, 150, 40];
const accepted = (scores, cut) => scores.filter((score) => score <= cut).length / scores.length;

// The axis leaves out the furthest scores, which are gathered in its end bins.
function axis(detector) {
  const ends = (scores) => {
    const sorted = [...scores].sort((a, b) => a - b);
    return [0.01, 0.99].map((share) => sorted[Math.round(share * (sorted.length - 1))]);
  };
  const [first, last] = ends(detector.id);
  const [low, high] = ends([detector.id, ...detector.ood.map(([, scores]) => scores)].flat());
  const reach = last - first || 1;
  const left = Math.max(Math.min(low, first), first - reach) - reach / 20;
  const right = Math.min(Math.max(high, last), last + 2 * reach) + reach / 20;
  // It is moved by under half a bin, so that the threshold starts on an edge between two bins.
  const width = (right - left) / BINS;
  const shift = detector.start - left - width * Math.round((detector.start - left) / width);
  return [left + shift, right + shift];
}

function histogram(scores, low, high) {
  const shares = Array(BINS).fill(0);
  for (const score of scores) {
    const bin = clamp(Math.ceil((BINS * (score - low)) / (high - low) - 1e-9) - 1, 0, BINS - 1);
    shares[bin] += 1 / scores.length;
  }
  return shares;
}

function threshold(box, data) {
  const controls = add(box, "div", { class: "control-row" });
  const menu = add(controls, "select", { "aria-label": "Detector" });
  data.detectors.forEach((detector, i) => add(menu, "option", { value: i }, detector.name));
  const kinds = add(controls, "span", { role: "group", "aria-label": "OOD inputs" });
  const numbers = add(box, "div", { class: "numbers" });
  const showTpr = readout(numbers, "TPR", "ID accepted (grey)", percent);
  const showFpr = readout(numbers, "FPR", "OOD accepted (orange)", percent);
  const showCut = readout(numbers, "τ", "the threshold", (value) => value.toPrecision(3));
  const svg = draw(box, "svg", {
    viewBox: `0 -18 ${WIDTH} ${HEIGHT + 36}`,
    role: "img",
    "aria-label": "Histograms of the ID and OOD scores, with the threshold between them",
  });
  const region = draw(svg, "rect", { class: "region", y: -18, height: HEIGHT + 18 });
  const shapes = ["inside", "outside"].map((kind) => draw(svg, "path", { class: kind }));
  const line = draw(svg, "line", { class: "cut", y1: -18, y2: HEIGHT });
  const words = [
    draw(svg, "text", { y: -6, dx: -5, "text-anchor": "end" }, "accepted"),
    draw(svg, "text", { y: -6, dx: 5 }, "rejected"),
  ];
  const base = { y: HEIGHT + 13 };
  const ticks = ["start", "end"].map((side, i) =>
    draw(svg, "text", { ...base, x: i * WIDTH, "text-anchor": side }),
  );
  draw(svg, "text", { ...base, x: WIDTH / 2, "text-anchor": "middle" }, "Score (larger is more OOD)");
  const input = add(box, "input", { type: "range", min: 0, max: WIDTH, "aria-label": "Threshold" });
  button(add(box, "div", { class: "control-row" }), "Keep 95% of ID", choose);
  const help = "Drag the dashed line or the slider, or Tab to the slider and use the arrow keys.";
  add(box, "p", { class: "hint" }, help);
  let detector, low, high, cut;
  let kind = 0;

  function update() {
    const sets = [detector.id, detector.ood[kind][1]];
    const bars = sets.map((scores) => histogram(scores, low, high));
    const tallest = Math.max(...bars.flat());
    bars.forEach((shares, i) => {
      const steps = shares.map((s, bin) => `V${HEIGHT * (1 - s / tallest)}H${((bin + 1) * WIDTH) / BINS}`);
      set(shapes[i], { d: `M0 ${HEIGHT}${steps.join("")}V${HEIGHT}Z` });
    });
    const x = clamp((WIDTH * (cut - low)) / (high - low), 0, WIDTH);
    set(line, { x1: x, x2: x });
    set(region, { width: x });
    words.forEach((word) => set(word, { x }));
    [low, high].forEach((end, i) => set(ticks[i], {}, end.toPrecision(3)));
    [...kinds.children].forEach((choice, i) => set(choice, { "aria-pressed": i === kind }));
    input.value = x;
    showTpr(accepted(sets[0], cut));
    showFpr(accepted(sets[1], cut));
    showCut(cut);
  }

  function choose() {
    detector = data.detectors[menu.value];
    [low, high] = axis(detector);
    [cut, kind] = [detector.start, Math.min(kind, detector.ood.length - 1)];
    kinds.replaceChildren();
    detector.ood.forEach(([name], i) => {
      button(kinds, name, () => {
        kind = i;
        update();
      });
    });
    update();
  }

  function slideTo(x) {
    cut = low + ((high - low) * clamp(x, 0, WIDTH)) / WIDTH;
    update();
  }

  input.oninput = () => slideTo(Number(input.value));
  svg.onpointerdown = svg.onpointermove = (event) => {
    if (event.buttons) slideTo(pointer(svg, event).x);
  };
  menu.onchange = choose;
  choose();
}
