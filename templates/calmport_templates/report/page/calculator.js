// Reads the inputs, asks the generated scorer for a ledger, and shows it. Nothing here scores.

const form = byId("calculator");
const dots = page.features.map(() => element("i", "dot"));

function numberIn(input) {
  input.setAttribute("aria-invalid", input.validity.badInput);
  if (input.validity.badInput) throw new Error(`${input.labels[0].textContent} is not a number`);
  return input.value === "" ? null : Number(input.value);
}

function cellOf(feature, index) {
  const input = byId(`input-${index}`);
  if (feature.calendar) {
    input.setAttribute("aria-invalid", input.validity.badInput);
    if (input.validity.badInput) throw new Error(`${feature.input} is not a date`);
    return input.value || null;
  }
  if (feature.levels) {
    if (input.value === "missing") return null;
    return input.value === "unseen" ? feature.unseen : feature.levels[input.value];
  }
  const number = numberIn(input);
  return number === null ? null : (number - feature.display.mean) / feature.display.std;
}

function currentLedger() {
  // A Map, because a feature may be called "__proto__".
  const row = new Map();
  page.features.forEach((feature, index) => {
    if (!row.has(feature.input)) row.set(feature.input, cellOf(feature, index));
  });
  if (page.exposure !== null) {
    const exposure = numberIn(byId("exposure"));
    if (exposure === null || exposure < 0) throw new Error("The exposure must be 0 or more");
    row.set(page.exposure, exposure);
  }
  if (page.offset !== null) {
    row.set(page.offset, (numberIn(byId("offset")) ?? NaN) / page.targetDisplay.std);
  }
  const alpha = byId("alpha") ? Number(byId("alpha").value) : undefined;
  return page.manyClasses ? contestOf(row, alpha) : scorer.ledger(row, alpha);
}

/** `data-value` keeps the scorer's own number, to the last digit. */
function write(target, text, value) {
  if (!target) return;
  target.textContent = text;
  target.dataset.value = JSON.stringify(value);
}

function showClass({ prediction, probability, prediction_set: set }) {
  const nameOf = (label) => page.classNames[page.classes.indexOf(label)];
  write(byId("prediction"), percent(probability), probability);
  write(byId("label"), nameOf(prediction), prediction);
  if (set) write(byId("range"), set.map(nameOf).join(" or ") || "neither class", set);
  byId("dissent").hidden = !set || set.includes(prediction);
}

function showAmount({ prediction, interval }) {
  const inUnits = (value) => shown(value, page.targetDisplay);
  const decimals = page.factors ? decimalsFor(inUnits(prediction)) : page.decimals;
  write(byId("prediction"), fixed(inUnits(prediction), decimals), prediction);
  if (!interval) return;
  const places = interval.map(inUnits).every(Number.isInteger) ? 0 : decimals;
  const bounds = () => interval.map((bound) => fixed(inUnits(bound), places)).join(" to ");
  write(byId("range"), interval.includes(null) ? "unbounded" : bounds(), interval);
}

function showTotals({ baseline, adjustment, offset_contribution: offset, score }) {
  const total = (value) =>
    page.factors
      ? figure(Math.exp(value) * page.targetDisplay.std)
      : fixed(shown(value, page.scoreDisplay), page.decimals);
  write(byId("baseline"), total(baseline), baseline);
  write(byId("score"), total(score), score);
  if (offset !== undefined) {
    write(byId("offset-contribution"), amount(offset * page.scoreDisplay.std), offset);
  }
  if (adjustment === undefined) return;
  write(byId("adjustment"), amount(adjustment * page.scoreDisplay.std), adjustment);
}

function showLine(line, index, largest) {
  const row = byId(`line-${index}`);
  const push = Math.abs(line.contribution) > page.negligible ? line.contribution : 0;
  const size = (50 * Math.abs(push)) / (largest || 1);
  write(row.lastElementChild, amount(push * page.scoreDisplay.std), line.contribution);
  row.lastElementChild.title = line.rule;
  const part = row.querySelector("output");
  if (part) part.value = partText(page.features[index], line.value);
  Object.assign(row.querySelector(".push i").style, {
    width: `${size}%`,
    marginLeft: `${line.contribution < 0 ? 50 - size : 50}%`,
    background: line.contribution < 0 ? "var(--down)" : "var(--up)",
  });
}

function showUnfamiliar(lines) {
  const how = { missing: "is missing", unseen: "has a new level", outside: "is far out of range" };
  const causes = lines.map((line) => {
    const index = page.features.findIndex(({ name }) => name === line.feature);
    const { calendar, input } = page.features[index];
    if (calendar && line.value) {
      return `${input} is outside the training period, so its trend stays level`;
    }
    return `${byId(`input-${index}`).labels[0].textContent} ${how[line.status]}`;
  });
  byId("unfamiliar").textContent = lines.length ? `Unlike any training row: ${causes.join("; ")}.` : "";
}

function placeOf(value, index, dodge) {
  const feature = page.features[index];
  if (feature.calendar === "trend") return dateOf(value) / 1000;
  if (feature.calendar && feature.levels) return feature.levels.indexOf(value) + dodge;
  if (feature.levels) return feature.slots.indexOf(Number(byId(`input-${index}`).value)) + dodge;
  if (feature.valuePerStep) return feature.edges[stepAt(feature, value)] + 0.5;
  return shown(value, feature.display);
}

/** Marks a line's value on one curve, in the colour of `place`. */
function putDot(dot, panel, index, { value, status }, place, { dodge }, contribution) {
  const feature = page.features[index];
  const score = contribution * page.scoreDisplay.std;
  let left = 50 + 120 * dodge;
  const isOnAxis = status === "ok" || status === "outside";
  if (isOnAxis) left = percentAlong(placeOf(value, index, dodge), feature.xLimits);
  dot.className = `dot ${seriesOf(place)}`;
  dot.style.left = `${left}%`;
  dot.style.top = `${100 - percentAlong(score, feature.yLimits)}%`;
  panel.querySelector(isOnAxis ? ".plot" : ".aside").append(dot);
}

function nowText({ status, contribution }) {
  return `${status === "ok" ? "" : `${status} `}${amount(contribution * page.scoreDisplay.std)}`;
}

/** The scorer words a rule exactly for a row of which whole numbers could be false. */
function showRule(entry, isMet, rule, usualRule) {
  const words = entry.querySelector("span");
  words.dataset.usual ??= words.textContent;
  words.textContent = isMet && rule !== usualRule ? `when ${rule}` : words.dataset.usual;
}

function showOnCurves(line, index) {
  const { region, rule, contribution } = line;
  const feature = page.features[index];
  const [panel] = panelsOf(index);
  putDot(dots[index], panel, index, line, region, feature.regions[region], contribution);
  panel.querySelector(".now").textContent = nowText(line);
  for (const curve of panel.querySelectorAll("[data-region]")) {
    curve.classList.toggle("idle", Number(curve.dataset.region) !== region);
  }
  panel.querySelectorAll(".legend li").forEach((entry, number) => {
    entry.classList.toggle("active", number === region && feature.regions.length > 1);
    showRule(entry, number === region, rule, feature.regions[region].rule);
  });
}

/** No figure from the last good row may stay beside inputs that don't give it. */
function showFault(message) {
  byId("fault").textContent = message;
  showUnfamiliar([]);
  for (const target of form.querySelectorAll("[data-value]")) write(target, "–", null);
  for (const bar of form.querySelectorAll(".push i, .share")) bar.style.width = 0;
  for (const now of document.querySelectorAll(".now")) now.textContent = "";
  for (const dot of document.querySelectorAll(".dot")) dot.remove();
}

function update() {
  let ledger;
  try {
    ledger = currentLedger();
  } catch (error) {
    return showFault(error.message);
  }
  byId("fault").textContent = "";
  (page.manyClasses ? showClasses : page.classes ? showClass : showAmount)(ledger);
  showTotals(ledger);
  showUnfamiliar(ledger.lines.filter((line) => line.unfamiliar));
  const largest = Math.max(...ledger.lines.map((line) => Math.abs(line.contribution)));
  ledger.lines.forEach((line, index) => {
    showLine(line, index, largest);
    if (page.features[index].regions) (page.manyClasses ? showOnClassCurves : showOnCurves)(line, index);
  });
}

form.addEventListener("input", update);
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("reset", () => setTimeout(update)); // the event precedes the reset
update();
