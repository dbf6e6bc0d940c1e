// The answer to a question, with the notes that it rests on.

import { send } from "./api.js";
import { h } from "./dom.js";
import { day } from "./format.js";
import { noteList } from "./note-list.js";
import { periodOf, scopeOf, timeZone } from "./selection.js";

const OPEN_MAX_NOTES = 3;
const QUESTION = /[?？]\s*$|^\s*(?:who|whose|what|which|where|when|why|how|is|are|was|were|do|does|did|has|have)\b/i;
const DATE = /\b\d{4}-\d\d-\d\d\b/g;

export async function answerCard(params) {
  const scope = scopeOf(params, ...periodOf(params).conditions);
  const asked = { ...scope, question: params.q, time_zone: timeZone() };
  const { answer, kind, how, notes } = await send("POST", "ask", asked);
  const isQuestion = QUESTION.test(params.q);
  if (answer === null) return isQuestion && h("p.hint", {}, "The notes give no sure answer to that.");
  // For a few keywords, a sentence from the best note would only repeat the first result.
  if (kind === "lookup" && !isQuestion) return null;
  const wording = kind === "lookup" ? answer : answer.replace(DATE, (date) => day(date));
  return h("section.card.answer", { "aria-label": "Answer" },
    h("header", {}, h("h2.section", {}, "Answer"), h("p.text", { dir: "auto" }, wording), h("p.hint", {}, how)),
    notes.length > 0 && h("details", { open: notes.length <= OPEN_MAX_NOTES },
      h("summary", {}, "The notes that it rests on"),
      noteList(kind === "lookup" ? notes.map((note) => withMatch(note, answer)) : notes, "Sources"),
    ),
  );
}

/** Returns the note with this sentence as its match, so that a long one is shown from there. */
function withMatch(note, sentence) {
  const at = note.memory.indexOf(sentence);
  if (at < 0 || sentence === note.memory) return note;
  const start = Array.from(note.memory.slice(0, at)).length;
  return { ...note, matches: [[start, start + Array.from(sentence).length]] };
}
