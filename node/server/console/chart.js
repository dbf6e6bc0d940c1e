// Counts by month, as columns that are stacked by site. The table beside it has the same figures for a screen reader.

import { h } from "./dom.js";
import { month } from "./format.js";

const COLOURS_COUNT = 6;
const LABELS_MAX_COUNT = 6;

/** Returns the chart. `sites` come largest first, and those beyond the colours are drawn as one. */
export function chart(months, sites, countOf) {
  const named = sites.length > COLOURS_COUNT ? sites.slice(0, COLOURS_COUNT - 1) : sites;
  const series = named.map((site) => ({ label: site, sites: [site] }));
  if (named.length < sites.length) series.push({ label: "All other sites", sites: sites.slice(named.length) });
  const sum = (when, some) => some.reduce((total, site) => total + countOf(when, site), 0);
  const highest = Math.max(...months.map((when) => sum(when, sites)), 1);
  const labelEvery = Math.ceil(months.length / LABELS_MAX_COUNT);

  const column = (when, place) => h("div.column", {},
    h("div.blocks", { style: { height: `${(100 * sum(when, sites)) / highest}%` } },
      h("span.total", {}, sum(when, sites) || ""),
      series.map(({ label, sites: some }, colour) => block(label, sum(when, some), colour)),
    ),
    (months.length - 1 - place) % labelEvery === 0 &&
      h("span.month", {}, month(when, { month: "short" }), h("br"), when.slice(0, 4)),
  );
  return h("div.chart", { role: "img", "aria-label": "Failures by month and site. The table below has the figures." },
    h("div.columns", {}, months.map(column)),
    h("div.keys", {}, series.map(({ label }, colour) => h("span", {}, h(`span.block.colour-${colour}`), label))),
  );
}

function block(label, count, colour) {
  return count > 0 && h(`span.block.colour-${colour}`, { style: { flexGrow: count }, title: `${label}: ${count}` });
}
