// The server's messages, reworded for people who have no terminal and no use for an id.

const BY_STATUS = {
  0: "The node can't be reached. Check that it is switched on, and try again.",
  401: "That API key is unknown or revoked.",
  404: "That is no longer here. It may have been deleted or erased.",
  409: "That has changed since it was shown, so nothing was done.",
  413: "That is too large to send.",
  429: "The node has had too many requests. Wait a minute, and try again.",
};
const ID = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{16,64}";
const REWORDINGS = [
  [/the quarantined note [0-9a-f]{8}\b/g, "a quarantined note"],
  [new RegExp(`\\b(?:note|memory(?: with id)?) '?(?:${ID}|[0-9a-f]{8})\\b'?`, "g"), "this note"],
  [new RegExp(`,? (?:with the id )?\\(?'?(?:${ID})\\b'?\\)?`, "g"), ""],
  [/, which pii='block' refuses/g, ", which this node refuses"],
  [/\bgive an agent_id\b/g, "name an agent"],
];
const COMMAND = /`[^`]*`|\s--[a-z]/;
const ASK_FOR_HELP = "Ask whoever looks after this node.";

export function failureInWords(status, { detail, code }) {
  if (status in BY_STATUS) return BY_STATUS[status];
  if (code === "disk_full") return `This node's disk is full, so nothing was saved. ${ASK_FOR_HELP}`;
  if (status >= 500 || !detail) return `Something went wrong on the node. ${ASK_FOR_HELP}`;
  return inPlainWords(Array.isArray(detail) ? detail.map((problem) => problem.msg).join("; ") : detail);
}

/** Returns the message as a sentence, without ids, and with a pointer to help in place of a command to run. */
export function inPlainWords(message) {
  const clauses = withoutIds(message).split(/(?=[;.] )/);
  const kept = clauses.filter((clause) => !COMMAND.test(clause));
  const text = kept.join("").replace(/^[;.] /, "").replace(/\.$/, "");
  const sentence = text && `${text[0].toUpperCase()}${text.slice(1)}.`;
  return kept.length < clauses.length ? `${sentence} ${ASK_FOR_HELP}`.trim() : sentence;
}

export function withoutIds(message) {
  return REWORDINGS.reduce((text, [pattern, words]) => text.replace(pattern, words), message);
}
