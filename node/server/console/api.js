// Calls to the server. The key stays in this tab, until it is closed.

import { failureInWords } from "./wording.js";

const STORAGE_NAME = "mnemule-key";
const ROLES = ["read", "write", "admin"];

export const session = {
  key: sessionStorage.getItem(STORAGE_NAME),
  me: null,
  /** The users and counts that every view shows. */
  overview: null,
  /** The user whose notes are shown, or "" for any. */
  user: "",
  may: (role) => ROLES.indexOf(session.me?.role) >= ROLES.indexOf(role),
};

/** A failed call. Its message is for people, and `reply` is the server's own account. */
export class ApiError extends Error {
  constructor(status, reply) {
    super(failureInWords(status, reply));
    this.status = status;
    this.reply = reply;
  }

  /** Whether the call was refused because its subject has changed or gone since it was shown. */
  get isOutdated() {
    return this.status === 409 || this.status === 404;
  }
}

export async function signIn(key) {
  if (!/^[!-~]+$/.test(key)) throw new Error("That is not an API key.");
  session.key = key;
  session.me = await get("whoami");
  sessionStorage.setItem(STORAGE_NAME, key);
}

/** Forgets the key and every draft. */
export function signOut() {
  sessionStorage.clear();
  location.reload();
}

export function get(path, query = {}) {
  return send("GET", withQuery(path, query));
}

export function withQuery(path, query) {
  const asText = ([name, value]) => [name, typeof value === "object" ? JSON.stringify(value) : value];
  return `${path}?${new URLSearchParams(Object.entries(given(query)).map(asText))}`;
}

export async function send(method, path, body) {
  return (await request(method, path, body)).json();
}

export async function request(method, path, body) {
  const key = session.key;
  const headers = { "X-API-Key": key, "Content-Type": "application/json" };
  const reply = await fetch(path, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new ApiError(0, {});
  });
  if (reply.ok) return reply;
  if (reply.status === 401 && session.me && key === session.key) dropRevokedKey();
  throw new ApiError(reply.status, await reply.json().catch(() => ({})));
}

function dropRevokedKey() {
  sessionStorage.removeItem(STORAGE_NAME);
  Object.assign(session, { key: null, me: null, overview: null });
  dispatchEvent(new Event("key-revoked"));
}

/** Returns the values without those that are empty. */
export function given(values) {
  return Object.fromEntries(Object.entries(values).filter(([, value]) => (value ?? "") !== ""));
}

/** Returns the address of a note, or of something below it. A sandboxed note is reached only through its agent. */
export function notePath({ id, agent_id }, below = "", query = {}) {
  return withQuery(`memories/${id}${below}`, { agent_id, ...query });
}
