// SE, CR and CD, as oodlib.coverage.measure computes them, for outliers that can be dragged.

const REACH = 24; // a press within this many screen pixels of an outlier takes hold of it

// The standard deviation of all the points' coordinates, which is the unit of CD.
function spreadOf(points) {
  const entries = points.flat();
  const mean = sum(entries) / entries.length;
  return Math.sqrt(sum(entries.map((value) => (value - mean) ** 2)) / entries.length);
}

function measure(network, points, outliers, k) {
  const nearest = outliers.map((outlier) =>
    points
      .map((point, index) => ({ index, length: distance(outlier, point) }))
      .sort((a, b) => a.length - b.length)
      .slice(0, k),
  );
  const classes = outliers.map((outlier) => argmax(network.forward(outlier)));
  const shares = [...new Set(classes)].map(
    (c) => classes.filter((other) => other === c).length / classes.length,
  );
  const covered = new Set(nearest.flat().map((neighbour) => neighbour.index));
  const meanLength = sum(nearest.flat().map(({ length }) => length)) / (k * outliers.length);
  return {
    nearest,
    classes,
    covered,
    meanLength,
    se: Math.abs(sum(shares.map((q) => q * Math.log(q)))),
    cr: covered.size / points.length,
    cd: meanLength / spreadOf(points),
  };
}

function coverage(box, data) {
  const network = new Network(data.network);
  const twoPlaces = (value) => value.toFixed(2);
  let outliers = [];
  let held = null; // the number of the outlier that is being dragged

  const controls = add(box, "div", { class: "control-row" });
  const layouts = group(controls, "Outliers");
  for (const [name, points] of data.layouts) button(layouts, name, () => arrange(points));
  const most = Math.min(data.points.length, Math.max(16, data.k));
  const k = slider(controls, "Neighbours k", { min: 1, max: most, value: data.k }, String, update);
  const numbers = add(box, "div", { class: "numbers" });
  const show = {
    se: readout(numbers, "SE", "of 0.69 at most", twoPlaces),
    cr: readout(numbers, "CR", "ID points covered", percent),
    cd: readout(numbers, "CD", "standardised", twoPlaces),
  };
  const svg = draw(box, "svg", {
    viewBox: PLANE.viewBox,
    role: "group",
    "aria-label": "The two moons, with outliers that can be dragged or moved with the arrow keys",
  });
  const lines = draw(svg, "path", { class: "joins" });
  const dots = data.points.map(([x, y]) => draw(svg, "circle", { cx: x, cy: -y }));
  const handles = draw(svg, "g");
  const working = add(box, "p", { class: "hint working" });
  add(box, "p", { class: "hint" }, "Drag a large dot, or Tab to one and use the arrow keys.");

  function update() {
    const found = measure(network, data.points, outliers, k.get());
    const join = ([x, y], [u, v]) => `M${x} ${-y}L${u} ${-v}`;
    const joins = outliers.flatMap((outlier, i) =>
      found.nearest[i].map(({ index }) => join(outlier, data.points[index])),
    );
    set(lines, { d: joins.join("") });
    dots.forEach((dot, i) => {
      const covered = found.covered.has(i);
      const kind = `point class${data.labels[i]} ${covered ? "covered" : ""}`;
      set(dot, { r: covered ? 0.055 : 0.035, class: kind });
    });
    outliers.forEach(([x, y], i) =>
      set(handles.children[i], { cx: x, cy: -y, class: `outlier class${found.classes[i]}` }),
    );
    for (const name in show) show[name](found[name]);
    working.textContent =
      `CD is the mean length of the lines, ${twoPlaces(found.meanLength)}, divided by the ` +
      `standard deviation of the ID points' coordinates, ${twoPlaces(spreadOf(data.points))}.`;
  }

  function move(i, x, y) {
    const { left, right, bottom, top } = PLANE;
    outliers[i] = [clamp(x, left + 0.1, right - 0.1), clamp(y, bottom + 0.1, top - 0.1)];
    update();
  }

  function arrange(points) {
    outliers = [...points];
    handles.replaceChildren();
    outliers.forEach((_, i) => {
      const handle = draw(handles, "circle", { r: 0.13, tabindex: 0 });
      draw(handle, "title", {}, `Outlier ${i + 1}`);
      handle.onkeydown = (event) => {
        const arrow = ARROWS[event.key];
        if (!arrow) return;
        event.preventDefault();
        move(i, outliers[i][0] + arrow.right / 10, outliers[i][1] + arrow.up / 10);
      };
    });
    update();
  }

  svg.onpointerdown = (event) => {
    const { x, y } = pointer(svg, event);
    const gaps = outliers.map((outlier) => distance(outlier, [x, -y]));
    const smallest = Math.min(...gaps);
    const pixelsPerUnit = svg.getScreenCTM().a;
    if (smallest * pixelsPerUnit > REACH) return;
    held = gaps.indexOf(smallest);
    svg.setPointerCapture(event.pointerId);
  };
  svg.onpointermove = (event) => {
    const { x, y } = pointer(svg, event);
    if (held !== null) move(held, x, -y);
  };
  svg.onlostpointercapture = () => (held = null);
  svg.addEventListener("touchstart", (event) => {
    if (held !== null) event.preventDefault(); // away from an outlier, a finger still scrolls
  });
  arrange(data.layouts[0][1]);
}
