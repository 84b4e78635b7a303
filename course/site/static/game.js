// The front page's game. Its storms, and the figures that need Python, come from _game.py.
document.addEventListener("DOMContentLoaded", () => {
  const part = (name) => document.getElementById(`game-${name}`);
  const data = JSON.parse(part("data").textContent);
  const { roundLength, baseRate, longRun } = data;
  const N_BINS = 5;
  const DOUBLE_CLICK_MILLISECONDS = 500;
  // Answers to another edition's storms must not be scored against these.
  const STORE = `calibration-game ${data.storms.map((storm) => storm.track.at(-1))}`.slice(0, 200);

  const percent = (p) => `${Math.round(100 * p)}%`;
  const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
  const losses = (forecasts) => forecasts.map((p, n) => (p - storms[n].outcome) ** 2);

  // This game's answers, and how many storms the player saw in earlier games.
  let answers = [];
  let seen = 0;
  try {
    answers = JSON.parse(localStorage.getItem(STORE)) ?? [];
    seen = Number(localStorage.getItem(`${STORE} seen`));
  } catch {
    // Where storage is forbidden, the game works but is not saved.
  }
  const stormsLeft = () => data.storms.slice(seen % data.storms.length);
  let storms = stormsLeft();

  function keep(newAnswers) {
    answers = newAnswers;
    try {
      localStorage.setItem(STORE, JSON.stringify(answers));
      localStorage.setItem(`${STORE} seen`, seen);
    } catch {}
  }

  function show(isResult) {
    part("play").hidden = isResult;
    part("result").hidden = !isResult;
    showLastStorm();
    (isResult ? showResult : showStorm)();
  }

  function showStorm() {
    const storm = storms[answers.length];
    const first = answers.length - (answers.length % roundLength);
    part("count").textContent = `Real storm ${answers.length + 1} of ${first + roundLength}`;
    part("dots").innerHTML = Array.from({ length: roundLength }, (_, n) =>
      first + n < answers.length ? '<i class="done"></i>' : "<i></i>",
    ).join("");
    const change = (x) =>
      storm.track.length === 1
        ? "first record"
        : `${x ? `${x > 0 ? "up" : "down"} ${Math.abs(x)}` : "no change"} in 12 hours`;
    part("facts").innerHTML = [
      ["Wind", `${storm.wind} knots`, change(storm.windChange)],
      ["Pressure", `${storm.pressure} mbar`, change(storm.pressureChange)],
      ["Date", storm.day, ""],
    ]
      .map(([name, value, more]) => `<div><dt>${name}</dt><dd><b>${value}</b>${more}</dd></div>`)
      .join("");
    showMap(storm.track);
  }

  function showMap(track) {
    const [x, y] = track.at(-1);
    const map = part("map").querySelector("svg");
    const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
    map.setAttribute("viewBox", `${clamp(x - 40, -112, -62)} ${-clamp(y + 20, 44, 74)} 80 44`);
    map.querySelector("g")?.remove();
    const points = track.map(([east, north]) => `${east},${-north}`).join(" ");
    map.insertAdjacentHTML(
      "beforeend",
      `<g><polyline points="${points}"/><circle cx="${x}" cy="${-y}" r="1.3"/></g>`,
    );
    const where = `${y}° north, ${Math.abs(x)}° ${x < 0 ? "west" : "east"}`;
    part("map").setAttribute("aria-label", `A map of the storm's recent track, now at ${where}`);
  }

  function showLastStorm() {
    const storm = storms[answers.length - 1];
    part("last").innerHTML = storm
      ? `That was ${storm.name}, and it <b>${storm.outcome ? "strengthened" : "did not strengthen"}</b>. ` +
        `You said ${percent(answers.at(-1))}; a random forest said ${percent(storm.forest)}.`
      : `About ${percent(baseRate)} do. Storms strengthen over warm water, and weaken over land and in the north.`;
  }

  function showResult() {
    const n = answers.length;
    const forest = answers.map((_, place) => storms[place].forest);
    const base = answers.map(() => baseRate);
    part("title").textContent = `Your ${n} forecasts`;
    part("base-rate").textContent = percent(baseRate);
    part("scores").innerHTML =
      `<tr><th>Brier score</th><th>These ${n}</th><th>All ${longRun.rows.toLocaleString("en")}</th></tr>` +
      [
        ["you", "You", answers, null],
        ["base", "Base rate", base, longRun.base],
        ["forest", "Forest", forest, longRun.forest],
      ]
        .map(
          ([key, name, forecasts, overall]) =>
            `<tr class="${key}"><th>${name}</th><td>${mean(losses(forecasts)).toFixed(3)}</td>` +
            `<td>${overall?.toFixed(3) ?? "?"}</td></tr>`,
        )
        .join("");
    part("verdict").textContent =
      seen < data.storms.length
        ? `${compare(base, "the base rate")} ${compare(forest, "the forest")}`
        : `You have seen all ${data.storms.length} storms before, so this score does not measure your skill.`;

    const bins = binned(answers);
    showCurve(bins, binned(forest), binned(base));
    const off = bins.filter((bin) => bin.rate < bin.low || bin.rate > bin.high);
    const gap = (bin) => Math.abs(bin.rate - bin.said) * Math.sqrt(bin.count);
    const bin = (off.length ? off : bins).reduce((a, b) => (gap(b) > gap(a) ? b : a));
    part("bins").textContent =
      `When you said about ${percent(bin.said)}, ${bin.events} of ${bin.count} strengthened. ` +
      (off.length
        ? `That is beyond its bar, so your ${percent(bin.said)} may have been too ${bin.rate < bin.said ? "high" : "low"}.`
        : `That is within its bar, as all your dots are. But ${n} forecasts can reveal only a large miscalibration.`);
    const round = n / roundLength - 1;
    const [best, worst] = data.forestRanges[round].map((score) => score.toFixed(2));
    const baseWins = data.baseWins[round] < 0.01 ? "under 1%" : percent(data.baseWins[round]);
    part("variation").innerHTML =
      `<b>How much do ${n} forecasts show?</b> In 95% of random samples of ${n} storms, the same forest scores ` +
      `between ${best} and ${worst}. In ${baseWins} of samples it loses to the base rate, which knows nothing ` +
      "about the storm. This course teaches you to tell skill from sampling variation.";
    part("more").hidden = n === storms.length;
  }

  // A paired t interval for the difference in Brier score.
  function compare(forecasts, name) {
    const theirs = losses(forecasts);
    const differences = losses(answers).map((loss, n) => loss - theirs[n]);
    const centre = mean(differences);
    const freedom = differences.length - 1;
    const t = 1.96 + 2.53 / freedom; // Student's 97.5% point, to 0.01 from 19 degrees of freedom.
    const margin = t * Math.sqrt(mean(differences.map((d) => (d - centre) ** 2)) / freedom);
    if (Math.abs(centre) < 0.0005) return `You tied with ${name}.`;
    const significance = Math.abs(centre) > margin ? "and the difference is" : "but the difference is not";
    return `You ${centre < 0 ? "beat" : "lost to"} ${name}, ${significance} statistically significant.`;
  }

  // Bin k holds k/n < p <= (k+1)/n, and 0 is in the first.
  function binned(forecasts) {
    const bins = Array.from({ length: N_BINS }, () => []);
    forecasts.forEach((p, n) => bins[Math.max(Math.ceil(p * N_BINS - 1e-9) - 1, 0)].push(n));
    return bins
      .filter((places) => places.length)
      .map((places) => {
        const said = places.map((n) => forecasts[n]);
        const count = places.length;
        const events = places.filter((n) => storms[n].outcome).length;
        const [low, high] = likelyEvents(said).map((limit) => limit / count);
        return { said: mean(said), count, events, rate: events / count, low, high };
      });
  }

  // A central 95% interval for the number of events, if each forecast is the true probability.
  function likelyEvents(forecasts) {
    let chances = [1];
    for (const p of forecasts) {
      chances = [...chances, 0].map((chance, k) => chance * (1 - p) + (chances[k - 1] ?? 0) * p);
    }
    let total = 0;
    const cumulative = chances.map((chance) => (total += chance));
    return [0.025, 0.975].map((level) => cumulative.findIndex((sum) => sum >= level));
  }

  function showCurve(yours, forest, base) {
    const x = (p) => 55 + 245 * p;
    const y = (p) => 280 - 245 * p;
    const ticks = [0, 0.5, 1].map(
      (p) =>
        `<path class="grid" d="M${x(p)},${y(0)}V${y(1)}M${x(0)},${y(p)}H${x(1)}"/>` +
        `<text x="${x(p)}" y="301">${percent(p)}</text>` +
        `<text x="46" y="${y(p) + 4}" style="text-anchor: end">${percent(p)}</text>`,
    );
    const marks = {
      you: (a, b) => `<circle cx="${a}" cy="${b}" r="6"/>`,
      forest: (a, b) => `<rect x="${a - 4}" y="${b - 4}" width="8" height="8"/>`,
      base: (a, b) => `<path d="M${a},${b - 7}l7,7l-7,7l-7,-7z"/>`,
    };
    const curve = (key, name, bins, legendAt) =>
      `<g class="${key}"><polyline points="${bins.map((bin) => `${x(bin.said)},${y(bin.rate)}`).join(" ")}"/>` +
      bins.map((bin) => marks[key](x(bin.said), y(bin.rate))).join("") +
      `${marks[key](legendAt, 10)}</g><text x="${legendAt + 11}" y="15" style="text-anchor: start">${name}</text>`;
    part("curve").innerHTML =
      ticks.join("") +
      `<path class="diagonal" d="M${x(0)},${y(0)}L${x(1)},${y(1)}"/>` +
      yours.map((bin) => `<path class="bar" d="M${x(bin.said)},${y(bin.low)}V${y(bin.high)}"/>`).join("") +
      curve("base", "Base rate", base, 220) +
      curve("forest", "Forest", forest, 135) +
      curve("you", "You", yours, 65) +
      `<text x="${x(0.5)}" y="323">Mean forecast</text>` +
      `<text transform="translate(11,${y(0.5)}) rotate(-90)">Share that strengthened</text>`;
    const inWords = yours.map((bin) => `at ${percent(bin.said)}, ${bin.events} of ${bin.count}`);
    part("curve").setAttribute("aria-label", `Your reliability diagram: ${inWords.join("; ")}`);
  }

  // The second click of a double click would answer a storm that the player has not yet seen.
  let lastClick = 0;
  function onClick(button, action) {
    button.addEventListener("click", () => {
      if (Math.abs(Date.now() - lastClick) < DOUBLE_CLICK_MILLISECONDS) return;
      lastClick = Date.now();
      action();
    });
  }

  for (let tenths = 0; tenths <= 10; tenths++) {
    const button = part("choices").appendChild(document.createElement("button"));
    button.type = "button";
    button.textContent = percent(tenths / 10);
    onClick(button, () => {
      keep([...answers, tenths / 10]);
      const roundIsOver = answers.length % roundLength === 0;
      show(roundIsOver);
      if (roundIsOver) moveTo(part("result"));
      else part("last").scrollIntoView({ block: "nearest" });
    });
  }

  function moveTo(element) {
    element.focus({ preventScroll: true });
    document.getElementById("game").scrollIntoView({ block: "start" });
  }

  function playOn(newAnswers) {
    keep(newAnswers);
    show(false);
    moveTo(part("choices").children[5]);
  }

  onClick(part("more"), () => playOn(answers));
  onClick(part("restart"), () => {
    seen += answers.length;
    storms = stormsLeft();
    playOn([]);
  });
  show(answers.length > 0 && answers.length % roundLength === 0);
});
