// The table of words. Users' text enters the page through `append` alone, so it stays text.
(() => {
  const PAGE_SIZE = 20;
  const getById = (id) => document.getElementById(id);
  const root = getById("word-search");
  if (!root) return;
  const data = JSON.parse(getById("word-data").textContent);
  const fold = (text) => text.normalize("NFC").toLowerCase();
  const names = data.words.map((w, i) => (data.categories[i] ? `${w}:${data.categories[i]}` : w));
  const [lemmas, foldedNames, foldedFeatures] = [data.words, names, data.features].map((all) => all.map(fold));
  const isScored = data.measures.length > 0;
  const state = { sort: isScored && data.shown.length === 2 ? "difference" : "heard", descending: true, limit: PAGE_SIZE };

  function createElement(tag, properties, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  }

  function addChoice(label, options, chosen) {
    const select = createElement("select", { onchange: draw }, ...options.map((text) => createElement("option", {}, text)));
    select.selectedIndex = chosen;
    const control = createElement("label", {}, label, select);
    control.hidden = options.length < 2;
    root.querySelector(".controls").append(control);
    return select;
  }

  // The controls are the only copy of these choices, because Back restores them with no event.
  const cohortNames = data.cohorts.map((cohort) => cohort.name);
  const cohortChoices = data.shown.map((chosen, side) =>
    addChoice(side || data.shown.length < 2 ? "Cohort" : "Baseline", cohortNames, chosen));
  const measureChoice = addChoice("Score", data.measures, 0);
  const getCohorts = () => cohortChoices.map((select) => data.cohorts[select.selectedIndex]);
  const getScore = (cohort, word) => cohort.scores[measureChoice.selectedIndex]?.[word] ?? null;
  const getMeaning = (cohort, word) => cohort.meanings[word] ?? [];
  const getGold = (cohort, word) => data.lexicons[cohort.lexicon]?.[word] ?? [];
  const formatCount = (count) => count.toLocaleString("en");
  const formatFixed = (value) => (value === null ? "" : value.toFixed(3));
  const formatSigned = (value) => (value > 0 ? "+" : "") + formatFixed(value);

  function listFeatures(cells, hasWeights = false) {
    const items = cells.map(([feature, weight]) => [createElement("bdi", {}, data.features[feature]), hasWeights ? ` (${weight})` : ""]);
    return createElement("span", {}, ...items.flatMap((item, index) => [index ? ", " : "", ...item]));
  }

  function describeMeaning(cohort, word, hasWeights) {
    if (getMeaning(cohort, word).length) return listFeatures(getMeaning(cohort, word), hasWeights);
    return createElement("i", {}, cohort.unheard.has(word) ? "not heard by this learner" : "no meaning stored");
  }

  function buildColumns(cohorts) {
    const last = cohorts.at(-1);
    const createWordCell = (i) => createElement("span", {}, createWordButton(i), createElement("span", { className: "gold" }, listFeatures(getGold(last, i))));
    const formatLearners = (i) => [...new Set(cohorts.map((each) => `${formatCount(each.learners[i])} of ${formatCount(each.size)}`))].join("\n");
    const columns = [
      { key: "word", title: "word", kind: "word", note: last.lexicon === null ? "" : "gold meaning", value: (i) => foldedNames[i], text: createWordCell },
      { key: "learners", title: "learners", kind: "number learners", value: (i) => Math.min(...cohorts.map((each) => each.learners[i])), text: formatLearners },
      { key: "heard", title: "times heard", kind: "number heard", value: (i) => data.heard[i], text: (i) => formatCount(data.heard[i]) },
    ];
    const note = data.measures[measureChoice.selectedIndex];
    cohorts.forEach((cohort, side) => {
      const value = (i) => getScore(cohort, i);
      if (isScored) columns.push({ key: side, title: cohort.name, note, kind: "number", value, text: (i) => formatFixed(value(i)) });
      columns.push({ title: isScored ? "thinks it means" : cohort.name, kind: isScored ? "meaning" : "", text: (i) => describeMeaning(cohort, i) });
    });
    if (isScored && cohorts.length === 2) {
      const value = (i) => {
        const [baseline, cohort] = cohorts.map((each) => getScore(each, i));
        // Rounded as in the paragraph above the table, so that both have the same ties.
        return baseline === null || cohort === null ? null : Math.round((cohort - baseline) * data.scale) / data.scale;
      };
      columns.push({ key: "difference", title: "difference", kind: "number", value, text: (i) => formatSigned(value(i)) });
    }
    return columns;
  }

  function createWordButton(word) {
    const button = createElement("button", { type: "button", ariaExpanded: "false" }, createElement("bdi", {}, names[word]));
    button.onclick = () => {
      const row = button.closest("tr");
      const wasOpen = button.ariaExpanded === "true";
      button.ariaExpanded = String(!wasOpen);
      if (wasOpen) return row.nextSibling.remove();
      const createLine = (name, ...rest) => createElement("p", {}, createElement("b", {}, createElement("bdi", {}, name)), ...rest);
      const lines = data.cohorts.map((each) => createLine(each.name, ` ${formatFixed(getScore(each, word))}: `, describeMeaning(each, word, true)));
      const gold = getGold(getCohorts().at(-1), word);
      if (gold.length) lines.push(createLine("gold", ": ", listFeatures(gold, true)));
      const visibleCount = [...row.cells].filter((cell) => cell.offsetParent).length;
      row.after(createElement("tr", { className: "opened" }, createElement("td", { colSpan: visibleCount }, ...lines)));
    };
    return button;
  }

  // The word itself comes first, then words that contain the query, then those that mean it.
  function rankMatches(query, cohorts) {
    const features = foldedFeatures.map((feature) => feature.includes(query));
    const means = (i) => cohorts.some((each) => [...getMeaning(each, i), ...getGold(each, i)].some(([f]) => features[f]));
    return names.map((_, i) => (lemmas[i] === query || foldedNames[i] === query ? 3 : foldedNames[i].includes(query) ? 2 : +means(i)));
  }

  function createHeading(column) {
    const cell = createElement("th", { scope: "col", className: column.kind ?? "" });
    const isSorted = column.key === state.sort;
    if (isSorted) cell.ariaSort = state.descending ? "descending" : "ascending";
    const onclick = () => {
      Object.assign(state, { sort: column.key, descending: isSorted ? !state.descending : column.key !== "word" });
      draw();
      root.querySelector("[aria-sort] button").focus();
    };
    cell.append(column.value ? createElement("button", { type: "button", onclick }, column.title) : column.title);
    if (column.note) cell.append(createElement("small", {}, column.note));
    return cell;
  }

  function draw() {
    const cohorts = getCohorts();
    const columns = buildColumns(cohorts);
    const ranks = rankMatches(fold(getById("word-query").value.trim()), cohorts);
    const { value } = columns.find((column) => column.key === state.sort);
    const values = names.map((_, i) => value(i));
    const compare = (a, b) => (a === null) - (b === null) || ((a > b) - (a < b)) * (state.descending ? -1 : 1);
    const isCommon = (i) => cohorts.every((each) => each.learners[i] >= each.minimum);
    const matches = [...names.keys()].filter((i) => ranks[i]);
    const found = matches.filter((i) => getById("word-rare").checked || isCommon(i));
    found.sort((a, b) => ranks[b] - ranks[a] || compare(values[a], values[b]));
    const rows = found.slice(0, state.limit).map((i) =>
      createElement("tr", {}, ...columns.map((column) => createElement("td", { className: column.kind ?? "" }, column.text(i)))));
    root.querySelector("thead").replaceChildren(createElement("tr", {}, ...columns.map(createHeading)));
    root.querySelector("tbody").replaceChildren(...rows);
    const rareCount = matches.length - found.length;
    getById("word-count").textContent =
      (found.length ? `${formatCount(rows.length)} of ${formatCount(found.length)} words.` : "No word matches.") +
      (rareCount ? ` The filter hides ${formatCount(rareCount)}.` : "");
    getById("word-more").hidden = rows.length === found.length;
  }

  for (const cohort of data.cohorts) cohort.unheard = new Set(cohort.unheard);
  getById("word-query").oninput = getById("word-rare").onchange = () => { state.limit = PAGE_SIZE; draw(); };
  getById("word-more").onclick = () => { state.limit *= 5; draw(); };
  // Browsers restore the controls just before or just after this event.
  addEventListener("pageshow", () => { draw(); setTimeout(draw); });
  draw();
})();
