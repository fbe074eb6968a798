// What the calculator shows when each of many classes has a score.

const classDots = page.features.map(() => [element("i", "dot"), element("i", "dot")]);
const placeOfClass = (label) => page.classes.indexOf(label);

/** The ledger of the chosen class's lead over its rival. Lines keep both classes' own scores. */
function contestOf(row, alpha) {
  const chosen = byId("explained").value;
  const own = chosen ? scorer.ledgerFor(page.classes[chosen], row, alpha) : scorer.ledger(row, alpha);
  const rival = scorer.ledgerFor(own.rival_class, row, alpha);
  const places = [own.explained_class, own.rival_class].map(placeOfClass);
  return {
    ...own,
    baseline: own.baseline - rival.baseline,
    adjustment: own.adjustment === undefined ? undefined : own.adjustment - rival.adjustment,
    score: own.lead,
    lines: own.lines.map((line, index) => {
      const scores = [line.contribution, rival.lines[index].contribution];
      return { ...line, contribution: line.lead, places, scores };
    }),
  };
}

function showClasses({ prediction, probabilities, rival_class: rival, prediction_set: set }) {
  const nameOf = (label) => page.classNames[placeOfClass(label)];
  write(byId("prediction"), nameOf(prediction), prediction);
  write(byId("rival"), nameOf(rival), rival);
  document.querySelectorAll(".chances li").forEach((entry, place) => {
    write(entry.lastElementChild, percent(probabilities[place]), probabilities[place]);
    entry.querySelector(".share").style.width = `${100 * probabilities[place]}%`;
  });
  if (set) write(byId("range"), set.map(nameOf).join(" or ") || "no class", set);
  byId("dissent").hidden = !set || set.includes(prediction);
}

function showOnClassCurves(line, index) {
  panelsOf(index).forEach((panel, region) => {
    const isHere = region === line.region;
    panel.classList.toggle("elsewhere", !isHere);
    panel.querySelector(".now").textContent = isHere ? nowText(line) : "";
    for (const curve of panel.querySelectorAll("[data-region]")) {
      curve.classList.toggle("idle", !line.places.includes(Number(curve.dataset.region)));
    }
    const curves = curvesIn(index, region);
    showRule(panel.querySelector(".legend li"), isHere, line.rule, curves[0].rule);
    for (const which of isHere ? [1, 0] : []) {
      const place = line.places[which];
      putDot(classDots[index][which], panel, index, line, place, curves[place], line.scores[which]);
    }
  });
}
