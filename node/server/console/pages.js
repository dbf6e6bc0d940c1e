// Long lists, a page at a time.

import { h } from "./dom.js";
import { link } from "./route.js";

export const PAGE_MAX_NOTES = 30;

export function offsetOf(params) {
  return Math.max(Number.parseInt(params.offset, 10) || 0, 0);
}

export function pageLinks(view, params, hasMore) {
  const offset = offsetOf(params);
  const page = (label, from) =>
    h("a.button", { href: link(view, { ...params, offset: from || null }), onclick: () => scrollTo(0, 0) }, label);
  return (offset > 0 || hasMore) && h("p.pages", {},
    offset > 0 && page("Previous", Math.max(offset - PAGE_MAX_NOTES, 0)),
    h("span.hint", {}, `Page ${Math.floor(offset / PAGE_MAX_NOTES) + 1}`),
    hasMore && page("Next", offset + PAGE_MAX_NOTES),
  );
}
