// Values that nodes wrote without knowing of each other, side by side.

import { action } from "./actions.js";
import { get, notePath, send, session } from "./api.js";
import { badge, empty, fill, h, heading, problem, quote } from "./dom.js";
import { counted, cut, moment, plain, valueOf, words, writer } from "./format.js";
import { differences } from "./marks.js";
import { refreshCounts } from "./route.js";

const SHOWN_MAX_COUNT = 20;
const TITLE_MAX_CHARS = 120;

export async function conflictsView() {
  const conflicts = await get("conflicts");
  const hidden = conflicts.length - SHOWN_MAX_COUNT;
  return [
    heading("Conflicts", "What nodes wrote before they had synced. Each value is kept until you pick one."),
    conflicts.length
      ? await Promise.all(conflicts.slice(0, SHOWN_MAX_COUNT).map((conflict) => fillCard(h("section.card.conflict"), conflict)))
      : empty("No conflicts", "Nothing here is in dispute."),
    hidden > 0 && h("p.hint", {}, `${counted(hidden, "more conflict")} will show once you have settled these.`),
  ];
}

/** Fills a conflict's card. The card keeps its place when it is settled, so that no other slides under the pointer. */
async function fillCard(card, conflict, notice = null) {
  const matter = await (conflict.subject ? factMatter(conflict) : noteMatter(conflict));
  const values = [conflict.winner, ...conflict.losers];
  const outcome = h("div.outcome", { role: "status", tabindex: -1 }, notice);
  const report = (message) => fill(outcome, problem(message));

  const keep = async (place) => {
    enableButtons(false);
    try {
      const undo = await matter.settle(values[place]);
      showKept(place);
      fill(outcome,
        h("p", {}, `Settled: kept “${cut(plain(values[place]), TITLE_MAX_CHARS)}” for ${matter.title}.`),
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
    const message = await undo();
    showKept(null);
    enableButtons(true);
    fill(outcome, h("p", {}, message)).focus();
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
  const parts = shown.subject ? ["subject", "field", "user_id", "agent_id", "run_id", "project", "site"] : ["id", "field"];
  const changed = (await get("conflicts")).find((conflict) => parts.every((part) => conflict[part] === shown[part]));
  if (changed) {
    await fillCard(card, changed, problem("Nothing was settled: this has changed since it was shown. Above is how it stands now."));
    card.querySelector(".outcome").focus();
    return;
  }
  const value = await matter.presentValue();
  const outcome = h("div.outcome", { tabindex: -1 }, problem("Nothing was changed: this is no longer in dispute."));
  card.style.minHeight = `${card.offsetHeight}px`;
  fill(card, cardHeader(matter), value !== undefined && [h("p.hint", {}, "It now reads:"), quote(plain(value))], outcome);
  outcome.focus();
}

// A matter is what a card needs to know of the fact or the note in dispute. Its `settle` returns the way to undo that.

function factMatter(conflict) {
  const { subject, field, user_id, agent_id, run_id, project, site } = conflict;
  return {
    title: `${subject} · ${words(field)}`,
    user: user_id,
    site,
    sourceOf: (value) => conflict.sides.find((side) => side.value === value),
    async presentValue() {
      const facts = await get("facts", { user_id, agent_id, run_id, project, site, subject, relation: field });
      return facts.length ? facts.map(valueOf).join(", ") : undefined;
    },
    async settle(value) {
      const { note_id: choice } = await resolve(conflict, value);
      return async () => {
        await send("DELETE", notePath({ id: choice, agent_id }));
        return "Undone. The conflict is open again.";
      };
    },
  };
}

async function noteMatter(conflict) {
  const { id, field } = conflict;
  const [note, events] = await Promise.all([get(`memories/${id}`), get(`memories/${id}/history`)]);
  const first = cut(events[0]?.new_memory ?? "", TITLE_MAX_CHARS);
  const key = field.replace(/^metadata\./, "");
  const valueIn = (present) => (field === key ? present?.[field] : present?.metadata?.[key]);
  let version = null; // The note's, once this card has changed it.
  const followWrite = async (value) => {
    const present = await get(`memories/${id}`);
    // If someone has written since, the old version stays, and the next change from this card is refused.
    const isOurs = plain(valueIn(present) ?? null) === plain(value);
    version = isOurs && present ? present.version : conflict.version;
  };
  const write = async (value) => {
    const change = field === key ? { [field === "memory" ? "text" : field]: value } : { metadata: { [key]: value } };
    await send("PUT", `memories/${id}`, { ...change, if_version: version });
    await followWrite(value);
  };
  return {
    title: field === "memory" ? `the text of “${first}”` : `the ${words(key)} of “${first}”`,
    user: note?.user_id,
    sourceOf(value) {
      const event = field === "memory" ? events.find((candidate) => candidate.new_memory === value) : undefined;
      return event && { ...event, at: event.updated_at };
    },
    presentValue: async () => valueIn(await get(`memories/${id}`)),
    async settle(value) {
      if (version) await write(value);
      else await resolve(conflict, value).then(() => followWrite(value));
      return async () => {
        await write(conflict.winner);
        return "Undone. The value that was in use is back, and stays unless you pick another now.";
      };
    },
  };
}

function resolve({ id, field, version }, value) {
  return send("POST", "conflicts/resolve", { id, field, value, if_version: version });
}
