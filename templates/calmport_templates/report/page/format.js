const page = JSON.parse(document.getElementById("page-data").textContent);
const byId = (id) => document.getElementById(id);
const shown = (value, { mean, std }) => value * std + mean;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const percentAlong = (value, [low, high]) => clamp((100 * (value - low)) / (high - low), 0, 100);
const seriesOf = (region) => `s${region % 8}`;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function fixed(value, decimals, signDisplay = "negative") {
  const wanted = decimals > 8 ? decimalsFor(value) : decimals;
  const scientific = wanted > 8 || Math.abs(value) >= 1e15;
  const digits = scientific ? 3 : wanted;
  const text = value.toLocaleString("en-US", {
    notation: scientific ? "scientific" : "standard",
    minimumFractionDigits: digits,
    maximumFractionDigits: digits,
    signDisplay,
  });
  return text.replaceAll("-", "−").replace("E", "e");
}

const decimalsFor = (value) => (value ? Math.max(0, 3 - Math.floor(Math.log10(Math.abs(value)))) : 0);
const figure = (value) => fixed(value, decimalsFor(value));

function percent(share) {
  if (share < 0.0005) return "<0.1%";
  return share >= 0.9995 ? ">99.9%" : `${fixed(100 * share, 1)}%`;
}

/** A contribution in display units: an amount to add or, under a log link, a factor. */
function amount(contribution) {
  if (page.factors) return `×${figure(Math.exp(contribution))}`;
  return fixed(contribution, page.decimals, "exceptZero");
}
