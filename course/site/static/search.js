// Search the PASSAGES that _search.py wrote. All of them are in the page, so it works from disk.
document.addEventListener("DOMContentLoaded", () => {
  const MOST_RESULTS = 40;
  const EXCERPT_LENGTH = 220;
  const SMALL_WORDS = /^(a|an|and|are|do|does|how|i|in|is|my|of|on|the|to|what|why)$/;
  // Abbreviations that readers search for, but that the pages may spell out.
  const SPELLED_OUT = new Map([
    ["llm", "language model"],
    ["nll", "log loss"],
    ["cv", "cross.validation"],
    ["ci", "confidence interval"],
  ]);
  const field = document.querySelector(".bd-search-container input[name=q]");
  const output = document.getElementById("search-results");

  const wordsOf = (text) => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];

  // A short word matches only itself. A longer one also matches its other endings, and a long one
  // matches inside CamelCase and across a space, so that "logloss" finds "log loss".
  function patternOf(word) {
    const start = "(?<![\\p{L}\\p{N}])";
    const inFull = SPELLED_OUT.get(word.replace(/s$/, ""));
    if (inFull || word.length <= 3) return `${start}(?:${word}|${inFull ?? word})s?(?![\\p{L}\\p{N}])`;
    const stem = word.replace(/(?<=.{4})(ing|ion|ed|es|e|y|s)$|(?<=.{3}[^s])s$/, "");
    return `${stem.length < 6 ? start + stem : [...stem].join("[ _-]?")}\\p{L}*`;
  }

  function score(passage, words, patterns) {
    const query = words.join(" ");
    const isNamed = passage.names?.some((name) => wordsOf(name).join("") === words.join(""));
    if (isNamed) return passage.kind === "Glossary" ? 2000 : 1000;
    let total = 0;
    for (const pattern of patterns) {
      const inTitle = passage.title.search(pattern) >= 0;
      const count = passage.text.match(pattern)?.length ?? 0;
      if (!inTitle && !count) return 0;
      total += 6 * inTitle + Math.log2(1 + count);
    }
    const isPhrase = words.length > 1 && wordsOf(passage.text).join(" ").includes(query);
    return (total + 5 * isPhrase) * ({ Glossary: 2, Lesson: 1.3, API: 0.7, Benchmark: 0.4 }[passage.kind] ?? 1);
  }

  function excerpt(text, anyWord) {
    const hit = Math.max(text.search(anyWord), 0);
    const start = hit < EXCERPT_LENGTH / 2 ? 0 : text.lastIndexOf(" ", hit - 60) + 1;
    const stop = text.indexOf(" ", start + EXCERPT_LENGTH);
    const shown = (start ? "… " : "") + (stop < 0 ? text.slice(start) : `${text.slice(start, stop)} …`);
    // Splitting on a group puts the matches at the odd places.
    return shown.split(anyWord).map((piece, n) => (n % 2 ? element("mark", piece) : piece));
  }

  function element(tag, ...children) {
    const made = document.createElement(tag);
    made.append(...children);
    return made;
  }

  function search() {
    const all = wordsOf(field.value);
    const keywords = all.filter((word) => !SMALL_WORDS.test(word));
    const words = keywords.length ? keywords : all;
    if (!words.length) return output.replaceChildren();
    const patterns = words.map((word) => new RegExp(patternOf(word), "giu"));
    const anyWord = new RegExp(`(${words.map(patternOf).join("|")})`, "iu");
    const found = PASSAGES.map((passage) => [score(passage, words, patterns), passage])
      .filter(([points]) => points)
      .sort(([a], [b]) => b - a);
    const items = found.slice(0, MOST_RESULTS).map(([, passage]) => {
      const link = Object.assign(element("a", passage.title), { href: passage.url });
      const text = element("p", ...excerpt(passage.text, anyWord));
      return element("li", link, element("small", passage.page), text);
    });
    const count = found.length > MOST_RESULTS ? `The best ${MOST_RESULTS} of ${found.length}` : found.length;
    const summary = found.length
      ? `${count} ${found.length > 1 ? "results" : "result"}.`
      : "Nothing contains all of these words. Try fewer words, or other words.";
    output.replaceChildren(element("p", summary), element("ul", ...items));
  }

  field.value = new URLSearchParams(location.search).get("q") ?? "";
  field.addEventListener("input", () => {
    history.replaceState(null, "", `?${new URLSearchParams({ q: field.value })}`);
    search();
  });
  search();
});
