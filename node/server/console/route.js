// The address holds the view and its arguments, so Back, Reload and bookmarks all work.

import { given, session } from "./api.js";

export function current() {
  const [view, query] = location.hash.slice(1).split("?");
  return { view, params: Object.fromEntries(new URLSearchParams(query)) };
}

export function link(view, params = {}, user = session.user) {
  return `#${view}?${new URLSearchParams({ ...given(params), user })}`;
}

export function go(view, params) {
  if (location.hash === link(view, params)) refresh();
  else location.hash = link(view, params);
}

/** Draws the view again. */
export function refresh() {
  dispatchEvent(new Event("refresh"));
}

/** Updates the counts after a change that the view already shows, and leaves the view as it is. */
export function refreshCounts() {
  dispatchEvent(new Event("refresh-counts"));
}
