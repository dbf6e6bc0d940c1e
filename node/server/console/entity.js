// What is known about one person, place or thing.

import { get, send, session } from "./api.js";
import { action, ask, empty, fields, h, heading, icon, openDialog } from "./dom.js";
import { counted, valueOf, words } from "./format.js";
import { done, provenance } from "./note-dialogs.js";
import { noteList } from "./notes.js";
import { go, link } from "./route.js";
import { period, timeline } from "./timeline.js";

const SHORTCUTS_MAX_COUNT = 8;

export async function entityView(params) {
  const top = heading("Timeline", "What held when, and who said so");
  if (!session.user) return [top, empty("Pick a user", "Facts are kept for each user.")];
  const subjects = byFrequency(await get("facts", { user_id: session.user, history: true }));
  const entity = params.entity ?? subjects[0];
  if (!entity) return [top, empty("No facts yet", "A note such as “Pump 3 is in bay 2” puts one here.")];
  const dossier = await get("about", { user_id: session.user, entity });
  return [top, picker(subjects, entity), dossierParts(dossier)];
}

function byFrequency(facts) {
  const subjects = new Map();
  for (const { subject } of facts) {
    const seen = subjects.get(subject.toLowerCase()) ?? { subject, count: 0 };
    subjects.set(subject.toLowerCase(), { ...seen, count: seen.count + 1 });
  }
  return [...subjects.values()].sort((one, other) => other.count - one.count).map(({ subject }) => subject);
}

function picker(subjects, shown) {
  const name = h("input", { id: "entity", list: "subjects", "aria-label": "Entity", placeholder: "Find a thing or person" });
  return h("div.picker", {},
    h("div.chips", {}, subjects.slice(0, SHORTCUTS_MAX_COUNT).map((subject) =>
      entityLink(subject, subject.toLowerCase() === shown.toLowerCase())),
      subjects.length > SHORTCUTS_MAX_COUNT && h("span.hint", {}, `and ${subjects.length - SHORTCUTS_MAX_COUNT} more`)),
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

function dossierParts(dossier) {
  const facts = [...dossier.facts, ...dossier.history];
  const linked = new Set(dossier.needed_by.map(({ entity }) => entity));
  const related = Object.entries({
    "Depends on": dossier.depends_on.map(({ entity }) => entity),
    "Needed by": dossier.needed_by.map(({ entity }) => entity),
    "Mentioned by": dossier.mentions.map(({ subject }) => subject).filter((subject) => !linked.has(subject)),
  }).filter(([, names]) => names.length);
  if (!facts.length && !related.length && !dossier.notes.length) {
    return empty(`Nothing is known about ${dossier.entity}`, "Try another name for it.");
  }
  return [
    h("section.card.dossier", {},
      h("header", {}, h("h2", {}, dossier.entity), h("p.hint", {}, counted(dossier.facts.length, "current fact"))),
      facts.length > 0 && timeline(facts, dossier.entity, showFact),
      related.length > 0 && h("footer", {}, related.map(([title, names]) =>
        h("div.chips", {}, h("span.hint", {}, title), [...new Set(names)].map((name) => entityLink(name))))),
    ),
    dossier.notes.length > 0 && [h("h2.section", {}, "Notes about it"), noteList(dossier.notes)],
    dossier.has_more &&
      h("p.hint", {}, "There is more. ", h("a", { href: link("notes", { q: dossier.entity }) }, "Search the notes for it.")),
  ];
}

async function showFact(fact) {
  const audit = await get(`audit/${fact.id}`);
  const title = `${fact.subject} · ${words(fact.relation)} · ${valueOf(fact)}`;
  const retract = () => ask({
    title: "Retract this fact?",
    content: [h("p", {}, title), h("p.hint", {}, "It ends now. Its note and its history stay.")],
    verb: "Retract",
    dangerous: true,
    submit: () => send("DELETE", `facts/${fact.id}`),
    then() {
      dialog.close();
      done("Retracted.");
    },
  });
  const dialog = openDialog(title,
    h("blockquote.text", { dir: "auto" }, marked(audit.note.memory, audit.quote)),
    fields({ Held: period(fact), Confidence: fact.confidence.toFixed(2), Rule: fact.rule, ...provenance(audit) }),
    session.may("write") && fact.state === "current" && !fact.negated &&
      h("footer", {}, h("button.danger", { onclick: retract }, "Retract…")),
  );
}

function marked(text, quote) {
  const at = text.indexOf(quote);
  return at < 0 ? h("mark", {}, quote) : [text.slice(0, at), h("mark", {}, quote), text.slice(at + quote.length)];
}
