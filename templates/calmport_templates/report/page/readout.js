// The values under the pointer or the keyboard's cursor, one bin or level at a time.

const readout = element("div", "readout");
const cursor = element("i", "cursor");
readout.setAttribute("aria-live", "polite");

const MOST_LINES = 8; // of many classes, those that the feature moves most

const panelsOf = (index) => [...document.querySelectorAll(`[data-feature="${index}"]`)];

/** What one of a feature's panels draws: every region, or one region's curve for each class. */
function curvesIn(index, panel) {
  const { regions } = page.features[index];
  const count = page.manyClasses ? page.classes.length : regions.length;
  return regions.slice(panel * count, (panel + 1) * count);
}

function stepAt({ edges }, x) {
  const after = edges.findIndex((edge) => edge > x);
  return clamp(after < 0 ? edges.length : after - 1, 0, edges.length - 2);
}

/** The part of a step that lies on the axis. */
function visibleRange({ edges, xLimits }, step) {
  return [edges[step], edges[step + 1]].map((edge) => clamp(edge, ...xLimits));
}

function stepName(index, step) {
  const feature = page.features[index];
  const { calendar, edges, levels, slots, valuePerStep, whole } = feature;
  if (calendar && levels) return levels[step];
  if (calendar === "trend") return `from ${dateText(Math.ceil(edges[step]))}`;
  if (slots) return byId(`input-${index}`).querySelector(`[value="${slots[step]}"]`).text;
  if (valuePerStep) return String(edges[step]);
  const [first, last] = [Math.ceil(edges[step]), Math.ceil(edges[step + 1]) - 1];
  if (whole && first <= last) {
    return [...new Set([first, last])].map((each) => partText(feature, each)).join(" to ");
  }
  const spell = (edge) => String(Math.abs(edge) < 1e5 ? Number(edge.toPrecision(6)) : edge);
  const limits = [];
  if (step > 0) limits.push(`at least ${spell(edges[step])}`);
  if (step < edges.length - 2) limits.push(`below ${spell(edges[step + 1])}`);
  return limits.join(", ") || "any value";
}

function showStep(index, plot, step) {
  const feature = page.features[index];
  const curves = curvesIn(index, panelsOf(index).indexOf(plot.closest(".panel")));
  let places = [...curves.keys()];
  if (page.manyClasses) {
    const scoreOf = (place) => curves[place].scores[step] ?? 0;
    places.sort((a, b) => Math.abs(scoreOf(b)) - Math.abs(scoreOf(a)));
    places = places.slice(0, MOST_LINES).sort((a, b) => scoreOf(b) - scoreOf(a));
  }
  const countOf = ({ rows }) => `${fixed(rows[step], 0)} ${rows[step] === 1 ? "row" : "rows"}`;
  const lines = places.map((region) => {
    const { scores, margins } = curves[region];
    const count = page.manyClasses ? "" : countOf(curves[region]); // classes share their rows
    const [score, margin] = [scores[step], margins?.[step] ?? null];
    const value = score === null ? "" : `${amount(score)} `;
    const hasBand = score !== null && margin !== null;
    const band = hasBand ? `${amount(score - margin)} to ${amount(score + margin)}` : "";
    const mark = element("i", "mark");
    const name = page.manyClasses ? [element("bdi", "", page.classNames[region]), " "] : [];
    const notes = element("small", "", [band, count].filter(Boolean).join(", "));
    return element("div", seriesOf(region), mark, ...name, value, notes);
  });
  const [low, high] = visibleRange(feature, step);
  const left = percentAlong((low + high) / 2, feature.xLimits);
  if (readout.parentNode !== plot) plot.append(cursor, readout);
  const shared = page.manyClasses ? [" ", element("small", "", countOf(curves[0]))] : [];
  readout.replaceChildren(element("b", "", stepName(index, step)), ...shared, ...lines);
  cursor.style.left = readout.style.left = `${left}%`;
  readout.style.translate = `${-left}%`;
}

function hideStep() {
  cursor.remove();
  readout.remove();
}

/** The number with the fewest digits in a bin. */
function roundest(low, high) {
  if (low <= 0 && 0 < high) return 0;
  for (let digits = 1; digits <= 12; digits++) {
    const near = [(low + high) / 2, low].map((number) => Number(number.toPrecision(digits)));
    const inside = near.find((number) => low <= number && number < high);
    if (inside !== undefined) return inside;
  }
  return low;
}

function choose(index, step) {
  const feature = page.features[index];
  if (feature.calendar) {
    return setDate(feature, feature.levels ? step : Math.ceil(visibleRange(feature, step)[0]));
  }
  const input = byId(`input-${index}`);
  input.value = feature.slots ? feature.slots[step] : roundest(...visibleRange(feature, step));
  input.dispatchEvent(new Event("input", { bubbles: true }));
}

document.querySelectorAll(".panel").forEach((panel) => {
  const index = Number(panel.dataset.feature);
  const feature = page.features[index];
  const plot = panel.querySelector(".plot");
  const last = feature.edges.length - 2;
  const [low, high] = feature.xLimits;
  let step = stepAt(feature, (low + high) / 2);

  function point(event) {
    const box = plot.getBoundingClientRect();
    step = stepAt(feature, low + ((event.clientX - box.left) / box.width) * (high - low));
    showStep(index, plot, step);
  }
  plot.addEventListener("pointermove", point);
  plot.addEventListener("click", (event) => {
    point(event);
    choose(index, step);
  });
  plot.addEventListener("pointerleave", (event) => event.pointerType === "touch" || hideStep());
  plot.addEventListener("focus", () => showStep(index, plot, step));
  plot.addEventListener("blur", hideStep);
  plot.addEventListener("keydown", (event) => {
    const stride = event.shiftKey ? 10 : 1;
    const moves = { ArrowLeft: step - stride, ArrowRight: step + stride, Home: 0, End: last };
    if (event.key === "Enter") choose(index, step);
    if (event.key === "Escape") hideStep();
    if (!Object.hasOwn(moves, event.key)) return;
    event.preventDefault();
    step = clamp(moves[event.key], 0, last);
    showStep(index, plot, step);
  });
});
