// Which notes a view is about: whose they are, and from which days.

import { given, session } from "./api.js";
import { field, h } from "./dom.js";
import { DAY_MS } from "./format.js";

// Every note has at least one of the three ids.
const ANYONE = { OR: [{ user_id: "*" }, { agent_id: "*" }, { run_id: "*" }] };

export function dateField(label, name, params) {
  return field(label, h("input", { id: name, name, type: "date", max: "9999-12-30", value: params[name] }));
}

/** Returns the fields of a request for the chosen user's notes, or for all that the key may see. */
export function scopeOf(params, ...conditions) {
  const all = session.user ? conditions : [ANYONE, ...conditions];
  const filters = all.length ? { AND: all } : null;
  return given({ user_id: session.user, agent_id: params.agent?.trim(), run_id: params.run?.trim(), filters });
}

export function checkPeriod({ from, to }) {
  if ([from, to].some((date) => date && Number.isNaN(Date.parse(`${date}T00:00`)))) {
    throw new Error("Give each date as a day, a month and a year.");
  }
  if (from && to && from > to) throw new Error("The period ends before it starts.");
}

export function endOfDay(date) {
  return new Date(`${date}T23:59:59.999`);
}

/**
 * Returns the bounds of the local days `from` to `to`, and a filter that keeps just the notes that show those days.
 *
 * A bare date is kept as midnight in UTC. West of Greenwich that is the evening before, so it needs a rule of its own.
 */
export function periodOf({ from, to }) {
  checkPeriod({ from, to });
  const bounds = {};
  const leftOut = [];
  if (from) {
    const [local, bare] = [new Date(`${from}T00:00`), new Date(from)];
    bounds.since = (local < bare ? local : bare).toISOString();
    leftOut.push({ lt: bounds.since }, { gt: bare, lt: local });
  }
  if (to) {
    const nextBare = new Date(Date.parse(to) + DAY_MS);
    bounds.until = endOfDay(to).toISOString();
    leftOut.push({ gt: bounds.until }, { gte: nextBare, lte: nextBare });
  }
  const conditions = leftOut.length ? [{ NOT: leftOut.map((times) => ({ created_at: times })) }] : [];
  return { bounds, conditions };
}

export function timeZone() {
  return Intl.DateTimeFormat().resolvedOptions().timeZone;
}
