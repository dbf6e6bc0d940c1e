// A note's text with parts of it marked: what matched, what offends, what differs and what is invisible.

import { h } from "./dom.js";
import { plain } from "./format.js";

const EXCERPT_MAX_CHARS = 600;
const EXCERPT_MAX_LINES = 10;
const LEAD_IN_CHARS = 80;
const INVISIBLE = /([\p{Default_Ignorable_Code_Point}\p{Cf}\0-\x08\v\f\x0e-\x1f\x7f-\x9f]+)/u;
const TAG_OFFSET = 0xe0000;

/** Returns the text with these spans marked. They count whole characters, as the server does, and come in order. */
export function marked(text, spans, selector = "mark", show = (part) => part) {
  const characters = Array.from(text);
  const between = (start, end) => show(characters.slice(start, end).join(""));
  const parts = [];
  let reached = 0;
  for (const [start, end] of spans) {
    parts.push(between(reached, start), h(selector, {}, between(start, end)));
    reached = end;
  }
  return [...parts, between(reached)];
}

/** Returns as much of the text as fits a list, from where it matches best. An ellipsis stands for what is left out. */
export function excerpt(text, spans = []) {
  const characters = Array.from(text);
  const [start, end] = bestStretch(characters, spans);
  const inside = spans.filter(([from, to]) => from >= start && to <= end);
  const shown = marked(characters.slice(start, end).join(""), inside.map(([from, to]) => [from - start, to - start]));
  return {
    parts: [start > 0 && "… ", shown, end < characters.length && " …"],
    isCut: start > 0 || end < characters.length,
  };
}

function bestStretch(characters, spans) {
  const stretches = [0, ...spans.map(([start]) => leadIn(characters, start))].map((start) =>
    [start, endOfStretch(characters, start)]);
  const distinctWords = ([start, end]) => {
    const inside = spans.filter(([from, to]) => from >= start && to <= end);
    return new Set(inside.map(([from, to]) => characters.slice(from, to).join("").toLowerCase())).size;
  };
  return stretches.reduce((best, other) => (distinctWords(other) > distinctWords(best) ? other : best));
}

/** Returns a place a few words before this one, on the same line. */
function leadIn(characters, place) {
  const from = Math.max(place - LEAD_IN_CHARS, 0);
  const before = characters.slice(from, place);
  return from + 1 + (before.includes("\n") ? before.lastIndexOf("\n") : before.indexOf(" "));
}

function endOfStretch(characters, start) {
  const lines = characters.slice(start, start + EXCERPT_MAX_CHARS).join("").split("\n");
  return start + Array.from(lines.slice(0, EXCERPT_MAX_LINES).join("\n")).length;
}

/** Returns the text with the first place marked where it has this passage. */
export function withPassage(text, passage) {
  const at = text.indexOf(passage);
  if (at < 0) return h("mark", {}, passage);
  return [text.slice(0, at), h("mark", {}, passage), text.slice(at + passage.length)];
}

/** Returns the value, with the words marked that one of the others lacks. */
export function differences(value, others) {
  const split = (text) => plain(text).split(/([\p{L}\p{N}]+)/u);
  const vocabularies = others.map((other) => new Set(split(other)));
  return split(value).map((part, place) =>
    place % 2 && !vocabularies.every((vocabulary) => vocabulary.has(part)) ? h("mark", {}, part) : part);
}

/** Returns the text with what a model would read and a person would not: tag characters spelt out, others by number. */
export function exposed(text) {
  return text.split(INVISIBLE).map((part, place) =>
    place % 2 ? h("mark.invisible", { title: "Invisible in the note" }, [...part].map(spelt).join("")) : part);
}

function spelt(character) {
  const code = character.codePointAt(0);
  const isTag = code >= TAG_OFFSET + 0x20 && code < TAG_OFFSET + 0x7f;
  return isTag ? String.fromCharCode(code - TAG_OFFSET) : `‹${code.toString(16).toUpperCase()}›`;
}
