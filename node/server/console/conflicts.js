// Values that nodes wrote without knowing of each other, side by side.

import { action } from "./actions.js";
import { get, session } from "./api.js";
import { matterOf, presentConflict } from "./conflict-matters.js";
import { badge, empty, fill, h, heading, problem, quote } from "./dom.js";
import { counted, cut, moment, plain, writer } from "./format.js";
import { differences } from "./marks.js";
import { refreshCounts } from "./route.js";

const SHOWN_MAX_COUNT = 20;
const VALUE_MAX_CHARS = 120;

export async function conflictsView() {
  const conflicts = await get("conflicts");
  const hidden = conflicts.length - SHOWN_MAX_COUNT;
  const cards = conflicts.slice(0, SHOWN_MAX_COUNT).map((conflict) => fillCard(h("section.card.conflict"), conflict));
  return [
    heading("Conflicts", "What nodes wrote before they had synced. Each value is kept until you pick one."),
    cards.length ? await Promise.all(cards) : empty("No conflicts", "Nothing here is in dispute."),
    hidden > 0 && h("p.hint", {}, `${counted(hidden, "more conflict")} will show once you have settled these.`),
  ];
}

/** Fills a conflict's card. The card keeps its place when it is settled, so that no other slides under the pointer. */
async function fillCard(card, conflict, notice = null) {
  const matter = await matterOf(conflict);
  const values = [conflict.winner, ...conflict.losers];
  const outcome = h("div.outcome", { role: "status", tabindex: -1 }, notice);
  const report = (message) => fill(outcome, problem(message));

  const keep = async (place) => {
    enableButtons(false);
    try {
      const undo = await matter.settle(values[place]);
      showKept(place);
      fill(outcome,
        h("p", {}, `Settled: kept “${cut(plain(values[place]), VALUE_MAX_CHARS)}” for ${matter.title}.`),
        h("button", { onclick: action(() => reopen(undo), report) }, "Undo"),
      ).focus();
    } catch (error) {
      enableButtons(true);
      if (!error.isOutdated) throw error;
      await showChange(card, conflict, matter);
    }
    refreshCounts();
  };
  const reopen = async (undo) => {
    await undo();
    showKept(null);
    enableButtons(true);
    fill(outcome, h("p", {}, "Undone. The conflict is open again.")).focus();
    refreshCounts();
  };
  const enableButtons = (isEnabled) => {
    for (const button of card.querySelectorAll(".side button")) button.disabled = !isEnabled;
  };
  const showKept = (kept) => sides.forEach((side, place) => {
    const isInUse = place === (kept ?? 0);
    side.classList.toggle("winner", isInUse);
    side.querySelector(".badge").replaceWith(isInUse ? badge("In use", "good") : badge("Set aside"));
  });

  const sides = values.map((value, place) => h("div.side", {},
    h("div.source", {}, badge(""), sourceLine(matter.sourceOf(value))),
    h("p.text", { dir: "auto" }, value === null ? h("em", {}, "none") : differences(value, values)),
    session.may("write") && h("button", { onclick: action(() => keep(place), report) }, "Keep this one"),
  ));
  showKept(null);
  return fill(card, cardHeader(matter), h("div.sides", {}, sides), outcome);
}

function cardHeader({ title, user, site }) {
  return h("header", {},
    h("h2", {}, title),
    h("div.labels", {}, Boolean(site) && badge(`site: ${site}`), Boolean(user) && badge(`user: ${user}`)),
  );
}

function sourceLine(source) {
  return source && h("span", {}, `${writer(source.node, source.api_key)}, ${moment(source.at)}`);
}

/** Shows what a conflict has become since its card was drawn. */
async function showChange(card, shown, matter) {
  const changed = await presentConflict(shown);
  if (changed) {
    await fillCard(card, changed, problem("Nothing was settled, as this has changed. Above is how it stands now."));
    card.querySelector(".outcome").focus();
    return;
  }
  const value = await matter.presentValue();
  const outcome = h("div.outcome", { tabindex: -1 }, problem("Nothing was changed: this is no longer in dispute."));
  card.style.minHeight = `${card.offsetHeight}px`;
  const reading = value !== undefined && [h("p.hint", {}, "It now reads:"), quote(plain(value))];
  fill(card, cardHeader(matter), reading, outcome);
  outcome.focus();
}
