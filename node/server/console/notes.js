// Asking, searching and browsing.

import { action, download } from "./actions.js";
import { answerCard } from "./answer.js";
import { get, given, request, send, session } from "./api.js";
import { empty, field, h, heading, problem, select, tabs } from "./dom.js";
import { counted } from "./format.js";
import { icon } from "./icons.js";
import { addNote } from "./note-editor.js";
import { noteList } from "./note-list.js";
import { eraseUserButton } from "./note-removal.js";
import { offsetOf, PAGE_MAX_NOTES, pageLinks } from "./pages.js";
import { go, link } from "./route.js";
import { dateField, endOfDay, periodOf, scopeOf } from "./selection.js";

const ORDERS = [["", "Automatic"], ["newest", "Newest first"], ["oldest", "Oldest first"]];
const NARROWING = ["from", "to", "agent", "run", "as_of", "order"];

export async function notesView(params) {
  const add = h("button.solid", { id: "add", onclick: action(addNote) }, icon("plus"), "Add note");
  const found = params.q?.trim() ? results(params) : listing(params);
  const subtitle = `${counted(countOf("notes"), "note")} of ${session.user || "any user"}`;
  return [
    heading("Notes", subtitle, session.may("write") && add),
    noteTabs("Current"),
    searchForm(params),
    await found.catch((error) => problem(error.message)),
    !params.q && session.may("admin") && h("p.afterword", {}, exportButton(params), eraseUserButton()),
  ];
}

/** Returns the count of the chosen user's "notes" or "deleted" notes. */
export function countOf(kind) {
  if (!session.user) return session.overview[kind];
  return session.overview.users.find((user) => user.user_id === session.user)?.[kind] ?? 0;
}

export function noteTabs(shown) {
  return tabs({ Current: link("notes"), Deleted: link("deleted") }, shown);
}

function searchForm(params) {
  const submit = action((event) => go("notes", Object.fromEntries(new FormData(event.target))));
  const input = (name, more) => h("input", { id: name, name, value: params[name], ...more });
  const isNarrowed = NARROWING.some((name) => params[name]);
  return h("form.search", { role: "search", onsubmit: submit },
    h("div.search-box", {},
      icon("search"),
      input("q", { type: "search", "aria-label": "Search notes", placeholder: "Ask a question, or type a few words" }),
      h("button", { id: "search" }, "Search"),
    ),
    h("details", { open: isNarrowed },
      h("summary", {}, "Dates and filters"),
      h("div.narrow", {},
        dateField("From", "from", params),
        dateField("To", "to", params),
        field("Order", select({ id: "order", name: "order" }, ORDERS, params.order ?? "")),
        field("Agent", input("agent")),
        field("Run", input("run")),
        dateField("Search as of", "as_of", params),
      ),
      h("p.form-actions", {},
        h("button", { id: "apply" }, "Apply"),
        isNarrowed && h("a.button", { href: link("notes", { q: params.q }) }, "Clear"),
      ),
    ),
  );
}

function pageRequest(params) {
  const { bounds, conditions } = periodOf(params);
  return { ...scopeOf(params, ...conditions), ...bounds, offset: offsetOf(params), top_k: PAGE_MAX_NOTES };
}

async function results(params) {
  const asOf = params.as_of && endOfDay(params.as_of).toISOString();
  const asked = given({ ...pageRequest(params), query: params.q, order: params.order, as_of: asOf, highlight: true });
  const [{ results: notes, has_more: hasMore }, answer] = await Promise.all([
    send("POST", "search", asked),
    // An answer goes by the notes as they are now, so a search of the past has none.
    !asked.offset && !asOf && answerCard(params),
  ]);
  const range = `${(asked.offset + 1).toLocaleString()} to ${(asked.offset + notes.length).toLocaleString()}`;
  const title = hasMore || asked.offset ? `Results ${range}` : counted(notes.length, "result");
  return [
    answer,
    notes.length
      ? [h("h2.section", {}, `${title}, ${params.order || "best"} first`), noteList(notes, "Results")]
      : !answer && empty("Nothing bears on that", "Try the words that the note itself would use, or a wider period."),
    pageLinks("notes", params, hasMore),
  ];
}

async function listing(params) {
  // One user's notes come as they were written, which needs no sorting and which no wrong clock can upset.
  const order = params.order || ((params.from || params.to || !session.user) && "newest") || null;
  const asked = { ...pageRequest(params), order, show_expired: true };
  const { results: notes, has_more: hasMore } = await get("memories", asked);
  return [
    notes.length
      ? [h("h2.section", {}, `${order ?? "last written"} first`), noteList(notes, "Notes")]
      : nothingListed(params),
    pageLinks("notes", params, hasMore),
  ];
}

function exportButton(params) {
  const save = action(async () => {
    const { bounds, conditions } = periodOf(params);
    const reply = await request("POST", "export", { ...scopeOf(params, ...conditions), ...bounds, format: "csv" });
    download("notes.csv", await reply.blob());
  });
  return h("button.quiet", { id: "export", onclick: save }, icon("download"), "Download as CSV");
}

function nothingListed(params) {
  if (offsetOf(params)) return empty("No more notes", "The list ends before this page.");
  if (countOf("notes")) return empty("No notes match", "Try a wider period, or clear the filters.");
  if (countOf("deleted")) return empty("No notes here now", "Those that were deleted are under Deleted.");
  return empty("No notes here yet", "What you and your agents write down will show up here.");
}
