// Numbers and times for people. Times are the browser's local ones.

const UNITS_S = [["year", 31_557_600], ["month", 2_629_800], ["day", 86_400], ["hour", 3600], ["minute", 60]];
export const DAY_MS = 86_400_000;

export function counted(count, noun) {
  return `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
}

/** Whether a time stands for a whole day. A date with no time is kept as midnight in UTC, and must not slip a day. */
function isBareDate(iso) {
  return Date.parse(iso) % DAY_MS === 0;
}

export function day(iso) {
  return new Date(iso).toLocaleDateString(undefined, { dateStyle: "medium", timeZone: zoneOf(iso) });
}

/** Returns the same day as `day` does, as YYYY-MM-DD. */
export function isoDay(iso) {
  return new Date(iso).toLocaleDateString("sv", { timeZone: zoneOf(iso) });
}

function zoneOf(iso) {
  return isBareDate(iso) ? "UTC" : undefined;
}

export function moment(iso) {
  if (isBareDate(iso)) return day(iso);
  return new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

/** Returns a month that is given as YYYY-MM. */
export function month(yearAndMonth, style = { month: "short", year: "numeric" }) {
  return new Date(`${yearAndMonth}-01`).toLocaleDateString(undefined, { ...style, timeZone: "UTC" });
}

export function ago(iso) {
  const seconds = (Date.parse(iso) - Date.now()) / 1000;
  const [unit, size] = UNITS_S.find(([, length]) => Math.abs(seconds) >= length) ?? [];
  return unit ? new Intl.RelativeTimeFormat("en").format(Math.round(seconds / size), unit) : "just now";
}

export function megabytes(bytes) {
  return `${(bytes / 1e6).toLocaleString(undefined, { maximumFractionDigits: 1 })} MB`;
}

export function words(relation) {
  return relation.replaceAll("_", " ");
}

export function valueOf(fact) {
  return fact.negated ? `not ${fact.value}` : fact.value;
}

export function statement(fact) {
  return `${fact.subject} · ${words(fact.relation)} · ${valueOf(fact)}`;
}

/** Returns who wrote something: the node, and the API key if one did. */
export function writer(node, apiKey) {
  return apiKey ? `${apiKey} on ${node}` : node;
}

export function plain(value) {
  return typeof value === "string" ? value : JSON.stringify(value);
}

export function cut(text, maxChars) {
  return text.length > maxChars ? `${text.slice(0, maxChars).toWellFormed().replace(/\ufffd$/, "")}…` : text;
}
