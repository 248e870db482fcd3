/* Someone who searches for several words wants an idea, so the chapters and the Glossary come
   before the functions that share a word with it. A search for one name is ranked as usual. */

if (window.Scorer) {
  const LEAD = 100; // more than any of Sphinx's own scores
  Scorer.score = ([page, title, anchor, description, score]) => {
    const query = document.querySelector("input[name=q]:not(:placeholder-shown)")?.value ?? "";
    const teaches = page.startsWith("notebooks/") || page === "book/glossary";
    return teaches && query.trim().includes(" ") ? score + LEAD : score;
  };
}
