// A slider from aliased to antialiased. The picture, spectrum and score of each step come with the page.

const FRAME = { left: 34, right: 262, top: 22, bottom: 132 };

// Empty axes over these ranges. The functions that it returns place a value on them.
function axes(svg, heading, across, ends, values) {
  const { left, right, top, bottom } = FRAME;
  const [low, high] = [Math.floor(Math.min(...values)), Math.ceil(Math.max(...values) + 1e-6)];
  const y = (value) => top + ((bottom - top) * (high - value)) / (high - low);
  const write = (text, x, y, anchor) => draw(svg, "text", { x, y, "text-anchor": anchor }, text);

  svg.replaceChildren();
  draw(svg, "path", { class: "axis", d: `M${left} ${top}V${bottom}H${right}` });
  write(heading, left, 12, "start");
  for (const tick of [low, high]) write(String(tick).replace("-", "−"), left - 5, y(tick) + 4, "end");
  write(ends[0], left, bottom + 15, "start");
  write(across, (left + right) / 2, bottom + 15, "middle");
  write(ends[1], right, bottom + 15, "end");
  const place = (line) =>
    line.map((value, i) => [left + ((right - left) * i) / (line.length - 1), y(value)]);
  return { y, place, write };
}

function spectrumChart(svg, steps, shown) {
  const spectra = steps.map((step) => step.spectrum);
  const ends = [1, spectra[0].length];
  const { place } = axes(svg, "Power (dB)", "Cycles across the image", ends, spectra.flat());
  draw(svg, "polyline", { class: "reference", points: place(spectra.at(-1)).join(" ") });
  draw(svg, "polyline", { class: "trace", points: place(spectra[shown]).join(" ") });
}

function scoreChart(svg, steps, shown, threshold) {
  const { left, right, bottom } = FRAME;
  const scores = steps.map((step) => step.score);
  const values = [...scores, threshold - 0.5, threshold];
  const { y, place, write } = axes(svg, "Score", "Share of antialiasing", [0, 1], values);
  const cut = y(threshold);
  draw(svg, "rect", { class: "region", x: left, y: cut, width: right - left, height: bottom - cut });
  draw(svg, "line", { class: "cut", x1: left, x2: right, y1: cut, y2: cut });
  write("accepted", left + 5, bottom - 4, "start");
  const points = place(scores);
  draw(svg, "polyline", { class: "trace", points: points.join(" ") });
  draw(svg, "circle", { cx: points[shown][0], cy: points[shown][1], r: 5 });
}

function resize(box, data) {
  const photographs = new Map(data.photographs);
  const last = data.photographs[0][1].length - 1;
  const controls = add(box, "div", { class: "control-row" });
  const desk = add(box, "div", { class: "desk" });
  const picture = add(desk, "img", { alt: "The photograph, as the network sees it" });
  const dials = add(desk, "div", { class: "dials" });
  const inWords = (step) => String(Number((step / last).toFixed(2)));
  const share = slider(dials, "Antialiasing", { min: 0, max: last, value: 0 }, inWords, show);
  const verdict = add(dials, "output", { name: "verdict" });
  const charts = add(box, "div", { class: "charts" });
  const [spectrum, score] = ["The photograph's spectrum", "Its score against the threshold"].map(
    (label) => draw(charts, "svg", { viewBox: "0 0 270 152", role: "img", "aria-label": label }),
  );
  const help = "The grey spectrum is the antialiased one, and the dashed line is the threshold.";
  add(box, "p", { class: "hint" }, `${help} Drag the slider, or Tab to it and use the arrow keys.`);
  let steps;

  function show(shown) {
    const step = steps[shown];
    const outcome = step.score <= data.threshold ? `Accepted as “${step.answer}”` : "Rejected";
    picture.src = step.picture;
    set(verdict, { "data-value": step.score }, "");
    add(verdict, "b", {}, `${outcome}. `);
    verdict.append(`It scores higher than ${percent(step.rank)} of ID images.`);
    spectrumChart(spectrum, steps, shown);
    scoreChart(score, steps, shown, data.threshold);
  }

  choices(controls, "Photograph", [...photographs.keys()], (name) => {
    steps = photographs.get(name);
    show(share.get());
  });
}
