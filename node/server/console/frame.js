// The frame: it draws the view that the address names, and keeps that up to date as the store changes.

import { get, session } from "./api.js";
import { empty, fill, h, update } from "./dom.js";
import { pulse } from "./pulse.js";
import { current, link } from "./route.js";
import { sidebarParts } from "./sidebar.js";
import { isOffered, VIEWS } from "./views.js";

// A report reads many notes. However busy the store is, an open tab takes at most this share of the node's time.
const BACKGROUND_MAX_SHARE = 0.1;
// If counting takes longer than this, nobody is kept waiting for it: the counts follow the view.
const COUNTING_MAX_MS = 1000;

const sidebar = h("header.sidebar");
const main = h("main");
const outdated = h("div.outdated", { role: "status" });

let latestTurn = 0;
let isLoading = false;
let restUntil = 0;
/** The view on the screen: its name, the store's state that it goes by, and a copy of it as it was drawn. */
let shown = null;
/** A newer drawing of that view, which waits until the view is no longer in use. */
let waiting = null;

export async function openFrame(app) {
  shown = null;
  await render();
  if (!session.me) return;
  fill(app, h("div.frame", {}, sidebar, main, outdated));
  main.querySelector("h1")?.focus({ preventScroll: true });
}

async function render() {
  main.setAttribute("aria-busy", "true");
  const loaded = await load({ withOldCounts: session.overview?.tookMs > COUNTING_MAX_MS });
  if (loaded) show(loaded);
}

/** Draws the view off the screen. Returns nothing if a later load has overtaken this one. */
async function load({ withOldCounts = false } = {}) {
  const turn = ++latestTurn;
  const { view, params } = current();
  const name = isOffered(view) ? view : "notes";
  isLoading = true;
  let state = null;
  let content;
  try {
    const overview = withOldCounts ? session.overview : await presentOverview();
    if (turn !== latestTurn) return null;
    session.overview = overview;
    chooseUser(name, params);
    content = await VIEWS.get(name).draw(params);
    state = overview.state;
  } catch (error) {
    content = h("div", { role: "alert" }, empty("That didn't work", error.message));
  }
  if (turn !== latestTurn) return null;
  isLoading = false;
  return session.me && { name, state, drawn: h("div", {}, content) };
}

/** Returns the users and counts, with the state of the store that they go by. */
async function presentOverview() {
  const { state } = await get("sync");
  if (state === session.overview?.state) return session.overview;
  const started = performance.now();
  const overview = await get("overview");
  return { ...overview, state, tookMs: performance.now() - started };
}

/** Puts the user in the address, so that the view stays with them even when they no longer have the most notes. */
function chooseUser(name, params) {
  const [busiest] = session.overview.users.toSorted((one, other) => other.notes - one.notes);
  session.user = session.me.user_id ?? params.user ?? busiest?.user_id ?? "default";
  if (params.user === undefined) history.replaceState(null, "", link(name, params));
}

function show({ name, state, drawn }) {
  const focused = document.activeElement.id;
  waiting = null;
  shown = { name, state, copy: drawn.cloneNode(true) };
  fill(main, [...drawn.childNodes]).removeAttribute("aria-busy");
  fill(outdated);
  update(sidebar, sidebarParts(name));
  document.title = `${VIEWS.get(name).title} · mnemule`;
  // A click on a link in the sidebar goes on to the view, as it would to a new page.
  const stays = focused && !focused.startsWith("view-") && document.getElementById(focused);
  (stays || main.querySelector("h1"))?.focus({ preventScroll: true });
}

/** Follows a change to the store. A view that is in use is not pulled away: a button offers to refresh it. */
async function follow({ isShownAlready = false } = {}) {
  const started = performance.now();
  const loaded = await load();
  restUntil = started + (performance.now() - started) / BACKGROUND_MAX_SHARE;
  if (!loaded) return;
  update(sidebar, sidebarParts(shown.name));
  shown.state = loaded.state;
  if (isShownAlready) shown.copy = loaded.drawn;
  waiting = loaded.drawn.isEqualNode(shown.copy) ? null : loaded;
  showWhatWaits();
}

function showWhatWaits() {
  if (waiting && !VIEWS.get(shown.name).holdsStill && !isInUse()) show(waiting);
  update(outdated, waiting && [h("span", {}, "There are changes."), h("button", { onclick: render }, "Show them")]);
}

/** Whether drawing the view again would lose something typed, selected or focused. */
function isInUse() {
  const focused = document.activeElement;
  const wouldLoseFocus = main.contains(focused) ? !focused.id : focused !== document.body && !focused.id;
  const hasTyping = [...main.querySelectorAll("input")].some((input) => input.value !== input.defaultValue);
  const hasDialog = document.querySelector("dialog") !== null;
  return wouldLoseFocus || hasTyping || hasDialog || !getSelection().isCollapsed;
}

addEventListener("hashchange", () => session.me && render());
addEventListener("refresh", () => session.me && render());
addEventListener("refresh-counts", () => session.me && !isLoading && follow({ isShownAlready: true }));
addEventListener("pulse", () => {
  if (!shown) return;
  update(sidebar, sidebarParts(shown.name));
  if (isLoading) return;
  if (pulse.state === shown.state) showWhatWaits();
  else if (pulse.isReachable && performance.now() >= restUntil) follow();
});
