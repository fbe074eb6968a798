// Dates as the page shows and sets them. All are in UTC, so that the reader's zone plays no part.

const DAY = 86400;
const dateOf = (iso) => new Date(iso.length > 10 ? `${iso}Z` : iso);
const isoOf = (seconds) => new Date(1000 * seconds).toISOString();
const dateText = (seconds) => isoOf(seconds).slice(0, seconds % DAY ? 16 : 10).replace("T", " ");
const dayOfLeapYear = (day) => new Date(Date.UTC(2000, 0, day));

function partText({ calendar }, value) {
  if (value === null) return "(missing)";
  if (calendar !== "day_of_year") return String(value);
  const date = dayOfLeapYear(value);
  const month = date.toLocaleString("en-US", { month: "short", timeZone: "UTC" });
  return `${date.getUTCDate()} ${month}`;
}

/** Moves a date's field to where its trend or one of its parts has this value. */
function setDate({ input: name, calendar }, value) {
  const input = byId(`input-${page.features.findIndex((each) => each.input === name)}`);
  const date = dateOf(input.value || input.defaultValue);
  const monday = date.getUTCDate() - ((date.getUTCDay() + 6) % 7);
  if (calendar === "trend") date.setTime(1000 * value);
  if (calendar === "hour") date.setUTCHours(value);
  if (calendar === "month") date.setUTCMonth(value, Math.min(date.getUTCDate(), 28));
  if (calendar === "weekday") date.setUTCDate(monday + value);
  if (calendar === "day_of_year") {
    date.setUTCMonth(dayOfLeapYear(value).getUTCMonth(), dayOfLeapYear(value).getUTCDate());
  }
  input.value = date.toISOString().slice(0, input.type === "date" ? 10 : 16);
  input.dispatchEvent(new Event("input", { bubbles: true }));
}
