// Starting the console, and going back to the sign-in form when the key stops working.

import { action, clearToast } from "./actions.js";
import { session, signIn } from "./api.js";
import { field, fill, h, problem } from "./dom.js";
import { interruptedDraft } from "./drafts.js";
import { openFrame } from "./frame.js";
import { resumeDraft } from "./note-editor.js";
import { takePulse } from "./pulse.js";
import { brand } from "./sidebar.js";

const app = document.getElementById("app");

function showSignIn(message = "") {
  const key = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const failure = problem(message);
  const submit = action(() => start(key.value.trim()), (reason) => fill(failure, reason));
  fill(app, h("main.sign-in", {}, h("form.card", { onsubmit: submit },
    brand(),
    h("h1", {}, "Sign in to this node"),
    h("input", { hidden: true, autocomplete: "username", value: "mnemule" }), // For password managers.
    field("API key", key),
    failure,
    h("button.solid", {}, "Sign in"),
    h("p.hint", {}, "No key yet? Whoever looks after this node can make you one."),
  )));
  key.focus();
}

async function start(key) {
  await signIn(key);
  await openFrame(app);
  await takePulse();
  await resumeDraft();
}

addEventListener("key-revoked", () => {
  // Removed, and not closed, so that a draft counts as interrupted and comes back after the sign-in.
  for (const dialog of document.querySelectorAll("dialog")) dialog.remove();
  clearToast();
  showSignIn(`Your key no longer works. Sign in with another.${interruptedDraft() ? " Your draft is kept." : ""}`);
});

if (session.key) start(session.key).catch((error) => showSignIn(error.message));
else showSignIn();
