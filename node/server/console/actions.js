// Running what a person asked for, and telling them how it went.

import { fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { refresh } from "./route.js";

const TOAST_MS = 8000;

let toastTimer;

/** Shows a message for a while. One that can be undone stays until it is dismissed or another comes. */
export function toast(message, undo = null) {
  const element = document.getElementById("toast");
  clearTimeout(toastTimer);
  fill(element,
    h("span", {}, message),
    undo && [
      h("button", { onclick: action(undo) }, "Undo"),
      h("button.quiet.square", { "aria-label": "Dismiss", onclick: clearToast }, icon("close")),
    ],
  );
  if (!undo) toastTimer = setTimeout(clearToast, TOAST_MS);
}

export function clearToast() {
  fill(document.getElementById("toast"));
}

/** Says that a change was made, and shows its effect. */
export function done(message, undo = null) {
  toast(message, undo);
  refresh();
}

/** Whether this is the second click of a double click, which lands on whatever the first has put in its place. */
export function isSecondClick(event) {
  return event.detail > 1;
}

/** Returns a handler that runs once at a time, and shows its failure in `report`. */
export function action(work, report = toast) {
  let running = false;
  return async (event) => {
    event.preventDefault();
    if (running || isSecondClick(event)) return;
    running = true;
    try {
      await work(event);
    } catch (error) {
      report(error.message);
    } finally {
      running = false;
    }
  };
}

/** Hands the browser a file to save. */
export function download(name, blob) {
  const address = URL.createObjectURL(blob);
  h("a", { href: address, download: name }).click();
  URL.revokeObjectURL(address);
}
