/* Fits tables and formulas to a narrow page, so that nothing has to be swiped into view. */

(() => {
  const LONGEST_FIGURE = 24; // characters in a cell that holds a number and its interval
  const NARROWEST_PROSE = innerWidth > 540 ? 130 : 220; // pixels, for a column of sentences
  const SMALLEST_FORMULA = 0.7; // of its usual size

  /** Call `fit` whenever the element's width changes, as it does when a fold opens. */
  function onNewWidth(element, fit) {
    let width = 0;
    new ResizeObserver(() => {
      if (element.clientWidth === width) return;
      width = element.clientWidth;
      requestAnimationFrame(fit);
    }).observe(element);
  }

  // Tables

  const isHeading = (row) => row.matches("thead tr, .heading");
  const valuesOf = (row) => [...row.cells].slice(1);
  const isTooWide = (frame) => frame.scrollWidth > frame.clientWidth + 1;
  const isSqueezed = (cell) => cell.textContent.length > 80 && cell.offsetWidth < NARROWEST_PROSE;

  /** Give each cell its column's heading, which a stacked table shows beside it. */
  function nameCells(table) {
    let headings = [];
    for (const row of table.rows) {
      if (isHeading(row)) {
        headings = [...row.cells].map((cell) => cell.textContent.trim());
        continue;
      }
      for (const cell of valuesOf(row)) {
        const heading = headings[cell.cellIndex];
        if (heading && cell.colSpan === 1) cell.dataset.heading = heading;
      }
    }
  }

  /** A copy of a table with its row names, and `count` columns of values from `first` on. */
  function someColumns(table, first, count) {
    const copy = table.cloneNode(true);
    copy.removeAttribute("id");
    copy.classList.add("continued");
    for (const row of [...copy.rows].filter((row) => row.cells.length > 1)) {
      for (const [place, cell] of valuesOf(row).entries()) {
        if (cell.colSpan > 1) cell.colSpan = count;
        else if (place < first || place >= first + count) cell.remove();
      }
      if (row.cells.length === 1) row.remove();
    }
    for (const title of [...copy.querySelectorAll("tr.source")].reverse()) {
      if (!title.nextElementSibling?.matches(":not(.source)")) title.remove();
    }
    return copy;
  }

  /** Deal a table's columns out to as few tables as fit the page. */
  function divide(table) {
    const columns = Math.max(...[...table.rows].map((row) => valuesOf(row).length));
    for (let tables = 2; tables <= columns; tables++) {
      const count = Math.ceil(columns / tables);
      const copies = [];
      for (let first = 0; first < columns; first += count) {
        copies.push(someColumns(table, first, count));
      }
      table.hidden = true;
      table.after(...copies);
      if (!isTooWide(table.parentElement)) return true;
      copies.forEach((copy) => copy.remove());
      table.hidden = false;
    }
    return false;
  }

  function fitTable(table) {
    const frame = table.parentElement;
    frame.querySelectorAll(":scope > .continued").forEach((copy) => copy.remove());
    table.classList.remove("tight", "stacked");
    table.hidden = false;

    table.classList.toggle("tight", isTooWide(frame));
    if (!isTooWide(frame) && ![...table.querySelectorAll("th, td")].some(isSqueezed)) return;

    const values = [...table.querySelectorAll("[data-heading]")];
    const holdsFigures = values.every((cell) => cell.textContent.length <= LONGEST_FIGURE);
    if (holdsFigures && isTooWide(frame) && divide(table)) return;
    table.classList.remove("tight");
    table.classList.add("stacked");
  }

  // Formulas

  function fitFormula(frame) {
    const formula = frame.querySelector("mjx-math");
    frame.style.fontSize = "";
    const share = (frame.clientWidth - 4) / formula.offsetWidth;
    if (share < 1) frame.style.fontSize = `${Math.max(share, SMALLEST_FORMULA)}em`;
  }

  // Commands

  /** Box each word that has a hyphen, so that a line does not end in an option's two hyphens. */
  function keepWordsWhole(listing) {
    const texts = [...listing.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE);
    const boxed = (textContent) =>
      Object.assign(document.createElement("span"), { className: "word", textContent });
    for (const text of texts) {
      const parts = text.data.split(/(\s+)/);
      text.replaceWith(...parts.map((part) => (part.includes("-") ? boxed(part) : part)));
    }
  }

  document.querySelectorAll(":is(.highlight-sh, .highlight-bash) pre").forEach(keepWordsWhole);

  // On a phone the page's contents are a drawer, which would stay over the section that was chosen.
  const drawer = document.getElementById("pst-secondary-sidebar-modal");
  drawer?.addEventListener("click", (event) => event.target.closest("a") && drawer.close());

  for (const table of document.querySelectorAll("article table")) {
    nameCells(table);
    onNewWidth(table.parentElement, () => fitTable(table));
  }
  addEventListener("load", async () => {
    await window.MathJax?.startup?.promise;
    for (const frame of document.querySelectorAll("div.math:has(mjx-math)")) {
      onNewWidth(frame, () => fitFormula(frame));
    }
  });
})();

// Each panel of a figure is a window on its one picture, which stands in the output before it.
document.addEventListener("DOMContentLoaded", () => {
  for (const view of document.querySelectorAll("svg.panel image")) {
    const before = view.closest(".output").previousElementSibling;
    view.setAttribute("href", (before.querySelector("img") ?? before).src);
  }
});
