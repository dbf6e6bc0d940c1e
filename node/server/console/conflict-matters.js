// What a conflict is about: a fact or a note. Each kind has its own title and sources, and its own way to undo.

import { get, notePath, send } from "./api.js";
import { cut, plain, valueOf, words } from "./format.js";

const TITLE_MAX_CHARS = 120;

/** Returns the matter in dispute. Its `settle` keeps a value, and returns a function that undoes that. */
export async function matterOf(conflict) {
  return conflict.subject ? factMatter(conflict) : noteMatter(conflict);
}

/** Returns the conflict over the same matter as it stands now, if there still is one. */
export async function presentConflict(shown) {
  const ofFact = ["subject", "field", "user_id", "agent_id", "run_id", "project", "site", "circle"];
  const parts = shown.subject ? ofFact : ["id", "field"];
  return (await get("conflicts")).find((conflict) => parts.every((part) => conflict[part] === shown[part]));
}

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
      return () => send("DELETE", notePath({ id: choice, agent_id }));
    },
  };
}

async function noteMatter(conflict) {
  const { id, field } = conflict;
  const [note, events] = await Promise.all([get(`memories/${id}`), get(`memories/${id}/history`)]);
  const first = cut(events[0]?.new_memory ?? "", TITLE_MAX_CHARS);
  const key = field.replace(/^metadata\./, "");
  const valueIn = (present) => (field === key ? present?.[field] : present?.metadata?.[key]);
  let { version } = conflict;
  const followWrite = async (value) => {
    const present = await get(`memories/${id}`);
    // If someone has written since, the old version stays, and the next change from this card is refused.
    if (present && plain(valueIn(present) ?? null) === plain(value)) version = present.version;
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
      await resolve({ ...conflict, version }, value);
      await followWrite(value);
      return async () => {
        await send("POST", "conflicts/reopen", { ...conflict, if_version: version });
        await followWrite(conflict.winner);
      };
    },
  };
}

function resolve({ id, field, version }, value) {
  return send("POST", "conflicts/resolve", { id, field, value, if_version: version });
}
