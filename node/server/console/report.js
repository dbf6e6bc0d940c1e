// What is broken now, and how often things failed, by site and month.

import { action } from "./actions.js";
import { given, send, session } from "./api.js";
import { chart } from "./chart.js";
import { downloadCsv } from "./csv.js";
import { badge, empty, h, heading, problem } from "./dom.js";
import { counted, day, isoDay, month } from "./format.js";
import { icon } from "./icons.js";
import { excerpt } from "./marks.js";
import { showNote } from "./note-details.js";
import { go, link } from "./route.js";
import { checkPeriod, dateField, scopeOf, timeZone } from "./selection.js";

const CHART_MAX_MONTHS = 24;
const NO_SITE = "No site";

export async function reportView(params) {
  const submit = action((event) => go("report", Object.fromEntries(new FormData(event.target))));
  return [
    heading("Report", `Faults in the notes of ${session.user || "any user"}`),
    h("form.period", { onsubmit: submit },
      dateField("From", "from", params),
      dateField("To", "to", params),
      h("button", { id: "apply" }, "Apply"),
    ),
    await parts(params).catch((error) => problem(error.message)),
  ];
}

async function parts(params) {
  checkPeriod(params);
  const asked = given({ ...scopeOf({}), since: params.from, until: params.to, time_zone: timeZone() });
  const { open, failures } = await send("POST", "faults", asked);
  const withSite = (row) => ({ ...row, site: row.site ?? NO_SITE });
  return [openFaults(open.map(withSite), params.to), failureCounts(failures.map(withSite))];
}

function sectionHeader(title, fileName, rows) {
  const save = { id: fileName, "aria-label": `Download ${fileName}`, onclick: () => downloadCsv(fileName, rows) };
  return h("header.section-header", {},
    h("h2.section", {}, title),
    rows.length > 1 && h("button.quiet", save, icon("download"), "CSV"),
  );
}

function openFaults(faults, lastDay) {
  const rows = faults.map(({ site, thing, since, note }) => [site, thing, isoDay(since), note.memory]);
  const title = `${counted(faults.length, "open fault")}${lastDay ? ` on ${day(lastDay)}` : ""}`;
  return [
    sectionHeader(title, "open-faults.csv", [["site", "thing", "since", "note"], ...rows]),
    faults.length
      ? h("ul.notes.card", { "aria-label": "Open faults" }, faults.map(faultRow))
      : empty("No open faults", "A note such as “Pump 3 has failed” puts one here."),
  ];
}

function faultRow({ site, thing, since, note }) {
  return h("li.note.fault", {},
    h("div.labels", {},
      h("a", { href: link("timeline", { entity: thing }, note.user_id) }, thing),
      badge(site),
      badge(`since ${day(since)}`, "warn"),
    ),
    h("footer", {},
      h("p.text", { dir: "auto" }, excerpt(note.memory).parts),
      h("div.actions", {}, h("button.quiet", { onclick: action(() => showNote(note)) }, "Details")),
    ),
  );
}

function failureCounts(counts) {
  const rows = counts.map(({ site, month: when, failures }) => [site, when, failures]);
  const header = sectionHeader("Failures by site and month", "failures.csv", [["site", "month", "failures"], ...rows]);
  if (!counts.length) return [header, empty("No failures", "The notes of this period tell of none.")];
  const bySite = Map.groupBy(counts, ({ site }) => site);
  const totalOf = (site) => bySite.get(site).reduce((total, { failures }) => total + failures, 0);
  const countOf = (when, site) => bySite.get(site).find((row) => row.month === when)?.failures ?? 0;
  const sites = [...bySite.keys()].sort((one, other) => totalOf(other) - totalOf(one));
  const months = [...new Set(counts.map((row) => row.month))].sort();
  return [
    header,
    h("section.card", {}, chart(chartedMonths(months), sites, countOf), countsTable(months, sites, countOf, totalOf)),
  ];
}

/** Returns the latest months, with the empty ones among them. A wrong clock's month doesn't crowd out the rest. */
function chartedMonths(months) {
  const now = isoDay(new Date().toISOString()).slice(0, 7);
  const last = months.findLast((when) => when <= now) ?? months.at(-1);
  const charted = [];
  const date = new Date(`${last}-01`);
  while (charted.length < CHART_MAX_MONTHS && date >= new Date(`${months[0]}-01`)) {
    charted.unshift(date.toISOString().slice(0, 7));
    date.setUTCMonth(date.getUTCMonth() - 1);
  }
  return charted;
}

function countsTable(months, sites, countOf, totalOf) {
  const row = (title, counts) => h("tr", {},
    h("th", { scope: "row" }, title),
    [...counts, counts.reduce((total, count) => total + count)].map((count) => h("td", {}, count.toLocaleString())),
  );
  return h("div.table", { tabindex: 0, role: "region", "aria-label": "Failures by site and month" }, h("table", {},
    h("thead", {}, h("tr", {}, ["Month", ...sites, "All"].map((title) => h("th", { scope: "col" }, title)))),
    h("tbody", {}, months.toReversed().map((when) => row(month(when), sites.map((site) => countOf(when, site))))),
    h("tfoot", {}, row("Total", sites.map(totalOf))),
  ));
}
