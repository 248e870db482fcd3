// SE, CR and CD, as oodlib.coverage.measure computes them, for outliers that can be dragged.

function predict(data, point) {
  let values = point.map((value) => (value - data.mean) / data.std);
  data.layers.forEach(([weights, biases], depth) => {
    const inputs = depth ? values.map((value) => Math.max(0, value)) : values;
    values = weights.map((row, i) => biases[i] + sum(row.map((w, j) => w * inputs[j])));
  });
  return values.indexOf(Math.max(...values));
}

function measure(data, outliers, k) {
  const nearest = outliers.map(([x, y]) =>
    data.points
      .map(([u, v], index) => ({ index, distance: Math.hypot(u - x, v - y) }))
      .sort((a, b) => a.distance - b.distance)
      .slice(0, k),
  );
  const classes = outliers.map((point) => predict(data, point));
  const shares = [...new Set(classes)].map(
    (c) => classes.filter((other) => other === c).length / classes.length,
  );
  const entries = data.points.flat();
  const mean = sum(entries) / entries.length;
  const spread = Math.sqrt(sum(entries.map((value) => (value - mean) ** 2)) / entries.length);
  const covered = new Set(nearest.flat().map((n) => n.index));
  return {
    nearest,
    classes,
    covered,
    se: Math.abs(sum(shares.map((q) => q * Math.log(q)))),
    cr: covered.size / data.points.length,
    cd: sum(nearest.flat().map((n) => n.distance)) / (k * outliers.length) / spread,
  };
}

function coverage(box, data) {
  const [left, right, bottom, top] = [-2.7, 3.9, -2.4, 2.2];
  const arrows = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
  box.replaceChildren();
  const controls = add(box, "div", { class: "controls" });
  const numbers = add(box, "div", { class: "numbers" });
  const show = {
    se: readout(numbers, "SE", "of 0.69 at most", (value) => value.toFixed(2)),
    cr: readout(numbers, "CR", "ID points covered", percent),
    cd: readout(numbers, "CD", "mean line length, standardised", (value) => value.toFixed(2)),
  };
  const svg = draw(box, "svg", {
    viewBox: `${left} ${-top} ${right - left} ${top - bottom}`,
    role: "group",
    "aria-label": "The two moons, with outliers that can be dragged or moved with the arrow keys",
  });
  const lines = draw(svg, "path", { class: "joins" });
  const dots = data.points.map(([x, y]) => draw(svg, "circle", { cx: x, cy: -y }));
  const layer = draw(svg, "g");
  let outliers = [];

  function update() {
    const found = measure(data, outliers, Number(slider.value));
    const join = (i) => (n) => {
      const [[x, y], [u, v]] = [outliers[i], data.points[n.index]];
      return `M${x} ${-y}L${u} ${-v}`;
    };
    set(lines, { d: found.nearest.flatMap((own, i) => own.map(join(i))).join("") });
    dots.forEach((dot, i) => {
      const covered = found.covered.has(i);
      const kind = `point class${data.labels[i]} ${covered ? "covered" : ""}`;
      set(dot, { r: covered ? 0.055 : 0.035, class: kind });
    });
    outliers.forEach(([x, y], i) =>
      set(layer.children[i], { cx: x, cy: -y, class: `outlier class${found.classes[i]}` }),
    );
    for (const name in show) show[name](found[name]);
    count.textContent = slider.value;
  }

  function move(i, x, y) {
    outliers[i] = [clamp(x, left + 0.1, right - 0.1), clamp(y, bottom + 0.1, top - 0.1)];
    update();
  }

  function arrange(points) {
    outliers = [...points];
    layer.replaceChildren();
    outliers.forEach((_, i) => {
      const handle = draw(layer, "circle", { r: 0.11, tabindex: 0 });
      draw(handle, "title", {}, `Outlier ${i + 1}`);
      handle.onpointerdown = (event) => handle.setPointerCapture(event.pointerId);
      handle.onpointermove = (event) => {
        const { x, y } = pointer(svg, event);
        if (handle.hasPointerCapture(event.pointerId)) move(i, x, -y);
      };
      handle.addEventListener("touchstart", (event) => event.preventDefault()); // do not scroll
      handle.onkeydown = (event) => {
        const step = arrows[event.key];
        if (!step) return;
        event.preventDefault();
        move(i, outliers[i][0] + step[0] / 10, outliers[i][1] + step[1] / 10);
      };
    });
    update();
  }

  for (const [name, points] of data.layouts) {
    add(controls, "button", { type: "button" }, name).onclick = () => arrange(points);
  }
  const label = add(controls, "label", {}, "k = ");
  const count = add(label, "span");
  const most = Math.min(data.points.length, Math.max(16, data.k));
  const slider = add(label, "input", { type: "range", min: 1, max: most, value: data.k });
  slider.oninput = update;
  arrange(data.layouts[0][1]);
}
