// Facts as bars over time: a group for each relation, a row for each value.

import { action } from "./actions.js";
import { h } from "./dom.js";
import { counted, day, DAY_MS, valueOf, words, writer } from "./format.js";

const TICKS_MAX_COUNT = 6;
// A sensor has thousands of past values, and a row for each would bury the other relations.
const PAST_MAX_ROWS = 30;
// A plan for much later than this would squeeze all else into a corner, so the scale ends before it.
const AHEAD_MAX_MS = 3 * 365 * DAY_MS;
const STEPS_DAYS = [1, 2, 7, 14];
const STEPS_MONTHS = [1, 2, 3, 6, 12, 24, 60, 120, 300, 600, 1200, 6000, 24_000];
const LOOKS = { current: "Current", retired: "Past", planned: "Planned", disputed: "In conflict", aside: "Set aside" };

export function period(fact) {
  const [from, to] = [fact.valid_from, fact.valid_to].map((time) => time && day(time));
  if (fact.set_aside || fact.in_conflict) return `dated ${from ?? day(fact.recorded_at)}`;
  if (from && to) return from === to ? from : `${from} – ${to}`;
  if (to) return `until ${to}`;
  if (from) return `${fact.state === "current" ? "since" : "from"} ${from}`;
  return `recorded ${day(fact.recorded_at)}`;
}

/** Returns what keeps a fact from being taken at face value. */
export function remarks(fact) {
  const aside = fact.set_aside;
  return [
    aside && `set aside by ${writer(aside.node, aside.by)}, ${day(aside.at)}`,
    fact.in_conflict && "in conflict",
    fact.wrong_clock && "dated by a wrong clock",
    fact.ended_by_wrong_clock && "ended by a wrong clock",
    fact.doubted && "a later note casts doubt on it",
  ].filter(Boolean);
}

function lookOf(fact) {
  if (fact.set_aside) return "aside";
  return fact.in_conflict ? "disputed" : fact.state;
}

function startOf(fact) {
  return Date.parse(fact.valid_from ?? fact.valid_to ?? fact.recorded_at);
}

/** Returns the first and last time to draw. Those of a wrong clock don't count, and are drawn at the edge. */
function extent(facts, now) {
  const times = facts
    .filter((fact) => !fact.wrong_clock)
    .flatMap((fact) => [startOf(fact), fact.valid_to ? Date.parse(fact.valid_to) : now])
    .filter((time) => time <= now + AHEAD_MAX_MS);
  const [first, last] = [times.reduce((a, b) => Math.min(a, b), now), times.reduce((a, b) => Math.max(a, b), now)];
  const margin = Math.max((last - first) * 0.1, 2 * DAY_MS);
  return [first - margin / 3, last + margin];
}

export function timeline(facts, entity, open) {
  // To the hour, so that drawing it again a moment later gives the same.
  const now = new Date().setMinutes(59, 0, 0);
  const drawn = lanes(facts, entity).map(([title, members]) => ({ title, ...withoutOldest(members) }));
  const [from, to] = extent(drawn.flatMap((lane) => lane.kept), now);
  const percent = (time) => Math.min(Math.max(((time - from) / (to - from)) * 100, 0), 100);
  const at = (time) => ({ style: { left: `${percent(time)}%` } });
  const looks = Object.entries(LOOKS).filter(([look]) => facts.some((fact) => lookOf(fact) === look));
  return h("div.timeline", {},
    h("div.scale", { "aria-hidden": "true" },
      ticks(from, to).map(({ time, label }) => h("span.tick", at(time), h("span", {}, label))),
      h("span.tick.now", at(now), h("span", {}, "today")),
    ),
    drawn.map(({ title, kept, leftOut }) => h("section.lane", {},
      h("h3", {}, title),
      leftOut > 0 && h("p.hint", {}, `${counted(leftOut, "earlier value")} not drawn. The notes have them.`),
      kept.map((fact) => row(fact, percent, open)),
    )),
    h("div.legend", {}, looks.map(([look, label]) => h("span", {}, h(`span.bar.${look}`), label))),
  );
}

function lanes(facts, entity) {
  const hasSeveralSites = new Set(facts.map((fact) => fact.site)).size > 1;
  const titleOf = (fact) => [
    fact.subject.toLowerCase() !== entity.toLowerCase() && fact.subject,
    words(fact.relation),
    hasSeveralSites && fact.site,
  ].filter(Boolean).join(" · ");
  return [...Map.groupBy(facts.toSorted((one, other) => startOf(one) - startOf(other)), titleOf)];
}

/** Returns a lane's facts without the oldest of its past ones, and how many those are. */
function withoutOldest(members) {
  const oldest = new Set(members.filter((fact) => lookOf(fact) === "retired").slice(0, -PAST_MAX_ROWS));
  return { kept: members.filter((fact) => !oldest.has(fact)), leftOut: oldest.size };
}

/** Returns where a fact's bar starts and ends. One that never held, or ended on no known day, is drawn as a point. */
function reach(fact, percent) {
  const left = fact.valid_from || !fact.valid_to ? percent(startOf(fact)) : 0;
  if (fact.set_aside) return [left, left];
  if (fact.in_conflict) return [left, 100];
  if (fact.valid_to) return [left, percent(Date.parse(fact.valid_to))];
  return [left, fact.state === "retired" ? left : 100];
}

function row(fact, percent, open) {
  const look = lookOf(fact);
  const [left, right] = reach(fact, percent);
  const label = [`${words(fact.relation)}: ${valueOf(fact)}`, period(fact), LOOKS[look], ...remarks(fact)].join(", ");
  const style = { left: `min(${left}%, 100% - 8px)`, width: `${right - left}%` };
  return h(`button.row.${look}`, { id: `fact-${fact.id}`, "aria-label": label, onclick: action(() => open(fact)) },
    h("span.label", {},
      h("strong", { title: valueOf(fact) }, valueOf(fact)),
      h("span", {}, period(fact)),
      remarks(fact).map((remark) => h("span.remark", {}, remark)),
    ),
    h("span.track", {}, h(`span.bar.${look}${right === 100 && left < 100 ? ".open" : ""}`, { style })),
  );
}

function ticks(from, to) {
  const daysEach = (to - from) / DAY_MS / TICKS_MAX_COUNT;
  const days = STEPS_DAYS.find((step) => step >= daysEach);
  const months = STEPS_MONTHS.find((step) => step * 30 >= daysEach);
  const byMonths = { month: months < 12 ? "short" : undefined, year: "numeric" };
  const style = days ? { month: "short", day: "numeric" } : byMonths;
  const date = new Date(from);
  date.setHours(0, 0, 0, 0);
  if (!days) date.setFullYear(0, Math.floor((date.getFullYear() * 12 + date.getMonth()) / months) * months, 1);
  const marks = [];
  while (date < to) {
    if (date > from) marks.push({ time: +date, label: date.toLocaleDateString(undefined, style) });
    if (days) date.setDate(date.getDate() + days);
    else date.setMonth(date.getMonth() + months);
  }
  return marks;
}
