// Modal dialogs, and forms in them.

import { action, isSecondClick } from "./actions.js";
import { fill, h, problem } from "./dom.js";
import { icon } from "./icons.js";

export function openDialog(title, ...content) {
  const close = h("button.quiet.square", { "aria-label": "Close", onclick: () => dialog.close() }, icon("close"));
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() },
    h("header", {}, h("h2", {}, title), close),
    content,
  );
  document.body.appendChild(dialog).showModal();
  return dialog;
}

/**
 * Opens a dialog with a form, and returns it. If `submit` fails, the dialog stays open with the reason. Otherwise it
 * closes, and `then` gets the result. `verb` may be a text node, which the caller can change later.
 */
export function ask({ title, content, verb, dangerous = false, submit, then, onCancel = () => {} }) {
  const failure = problem();
  const waiting = h("p.hint.waiting", { role: "status", tabindex: -1 });
  const send = action(async () => {
    fill(failure);
    const result = await whileBusy(dialog, waiting, submit);
    dialog.close();
    then(result);
  }, (message) => fill(failure, message));
  const cancel = () => {
    onCancel();
    dialog.close();
  };
  const ignoreSecondClick = (event) => isSecondClick(event) && event.preventDefault();
  const dialog = openDialog(title, h("form", { onsubmit: send },
    content,
    failure,
    h("footer", {},
      waiting,
      h("button", { type: "button", onclick: cancel }, "Cancel"),
      h(dangerous ? "button.danger.solid" : "button.solid", { onclick: ignoreSecondClick }, verb),
    ),
  ));
  return dialog;
}

/** Runs the work with the dialog locked. A request that is on its way can't be called back, so nothing offers to. */
async function whileBusy(dialog, waiting, work) {
  const focused = document.activeElement;
  const controls = dialog.querySelectorAll(":is(button, input, select, textarea):enabled");
  const lock = new AbortController();
  const stayOpen = (event) => event.preventDefault();
  // A browser lets a page refuse only the first "cancel", so the key is stopped before it becomes one.
  addEventListener("keydown", (event) => event.key === "Escape" && stayOpen(event), { signal: lock.signal });
  dialog.addEventListener("cancel", stayOpen, { signal: lock.signal });
  dialog.setAttribute("aria-busy", "true");
  fill(waiting, "Working…").focus();
  for (const control of controls) control.disabled = true;
  try {
    return await work();
  } finally {
    lock.abort();
    dialog.removeAttribute("aria-busy");
    for (const control of controls) control.disabled = false;
    fill(waiting);
    focused.focus();
  }
}
