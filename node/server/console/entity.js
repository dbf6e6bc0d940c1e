// What is known about one person, place or thing.

import { action } from "./actions.js";
import { get, session } from "./api.js";
import { empty, h, heading, warning } from "./dom.js";
import { showFact } from "./fact-details.js";
import { counted } from "./format.js";
import { icon } from "./icons.js";
import { noteList } from "./note-list.js";
import { go, link } from "./route.js";
import { timeline } from "./timeline.js";

const SHORTCUTS_MAX_COUNT = 8;
const SUBJECTS_MAX_COUNT = 500;

export async function entityView(params) {
  const top = heading("Timeline", "What held when, and who said so");
  if (!session.user) return [top, empty("Pick a user", "Facts are kept for each user.")];
  const subjects = await get("subjects", { user_id: session.user, limit: SUBJECTS_MAX_COUNT });
  const entity = params.entity ?? subjects[0];
  if (!entity) return [top, empty("No facts yet", "A note such as “Pump 3 is in bay 2” puts one here.")];
  const [dossier, moments] = await Promise.all([
    get("about", { user_id: session.user, entity }),
    get("timeline", { user_id: session.user, subject: entity }),
  ]);
  return [top, picker(subjects, entity), dossierParts(dossier, markedFacts(dossier, moments))];
}

/** Returns the dossier's facts, each with the marks of the moments at which it began and ended. */
function markedFacts(dossier, moments) {
  const byFact = Map.groupBy(moments, (moment) => moment.fact.id);
  return [...dossier.facts, ...dossier.history].map((fact) => {
    const own = byFact.get(fact.id) ?? [];
    const began = own.find(({ kind }) => kind !== "ended");
    const ended = own.find(({ kind }) => kind === "ended");
    return {
      ...fact,
      in_conflict: began?.in_conflict,
      wrong_clock: began?.wrong_clock,
      ended_by_wrong_clock: ended?.wrong_clock && !began?.wrong_clock,
    };
  });
}

function picker(subjects, shown) {
  const prompt = "Find a thing or person";
  const name = h("input", { id: "entity", list: "subjects", "aria-label": prompt, placeholder: prompt });
  const others = subjects.length < SUBJECTS_MAX_COUNT ? subjects.length - SHORTCUTS_MAX_COUNT : "many";
  return h("div.picker", {},
    h("div.chips", {}, subjects.slice(0, SHORTCUTS_MAX_COUNT).map((subject) =>
      entityLink(subject, subject.toLowerCase() === shown.toLowerCase())),
      subjects.length > SHORTCUTS_MAX_COUNT && h("span.hint", {}, `and ${others} more`)),
    h("form.search-box", { role: "search", onsubmit: action(() => go("timeline", { entity: name.value.trim() })) },
      icon("search"),
      name,
      h("datalist", { id: "subjects" }, subjects.map((value) => h("option", { value }))),
    ),
  );
}

function entityLink(entity, isShown = false) {
  return h("a.chip", { href: link("timeline", { entity }), "aria-current": isShown && "true" }, entity);
}

function nothingKnown({ entity, near_names: names }) {
  const hint = names.length ? "Did you mean one of these?" : "Try another name for it.";
  const notice = empty(`Nothing is known about ${entity}`, hint);
  if (names.length) notice.append(h("div.chips", {}, names.map((name) => entityLink(name))));
  return notice;
}

function dossierParts(dossier, facts) {
  const linked = new Set(dossier.needed_by.map(({ entity }) => entity));
  const related = Object.entries({
    "Depends on": dossier.depends_on.map(({ entity }) => entity),
    "Needed by": dossier.needed_by.map(({ entity }) => entity),
    "Mentioned by": dossier.mentions.map(({ subject }) => subject).filter((subject) => !linked.has(subject)),
  }).filter(([, names]) => names.length);
  if (!facts.length && !related.length && !dossier.notes.length) return nothingKnown(dossier);
  return [
    facts.some((fact) => fact.in_conflict) &&
      warning("Nodes disagree about this. ", h("a", { href: link("conflicts") }, "Settle the conflict")),
    h("section.card.dossier", {},
      h("header", {}, h("h2", {}, dossier.entity), h("p.hint", {}, counted(dossier.facts.length, "current fact"))),
      facts.length > 0 && timeline(facts, dossier.entity, showFact),
      related.length > 0 && h("footer", {}, related.map(([title, names]) =>
        h("div.chips", {}, h("span.hint", {}, title), [...new Set(names)].map((name) => entityLink(name))))),
    ),
    dossier.notes.length > 0 && [h("h2.section", {}, "Notes about it"), noteList(dossier.notes, "Notes about it")],
    dossier.has_more && h("p.hint", {},
      "There is more. ", h("a", { href: link("notes", { q: dossier.entity }) }, "Search the notes for it.")),
  ];
}
