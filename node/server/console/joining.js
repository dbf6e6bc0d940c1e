// Bringing a device into a managed fleet. Its request goes to an admin, and the welcome comes back.

import { done, download } from "./actions.js";
import { send } from "./api.js";
import { ask, openDialog } from "./dialogs.js";
import { field, fields, h } from "./dom.js";
import { icon } from "./icons.js";
import { rolePickers } from "./member-dialogs.js";
import { refresh } from "./route.js";

const PAPER_MAX_BYTES = 8 * 1024 * 1024;

/** Returns the fields by which a request or a welcome is handed in, and a function that gives its text. */
function paperInput(what) {
  const file = h("input", { type: "file" });
  const pasted = h("textarea", { rows: 3, spellcheck: "false" });
  return {
    content: [field(`The ${what}'s file`, file), field("Or paste its text", pasted)],
    async text() {
      const [chosen] = file.files;
      if (chosen?.size > PAPER_MAX_BYTES) throw new Error(`That file is too large to be a ${what}.`);
      const text = chosen ? await textOf(chosen) : pasted.value;
      if (!text.trim()) throw new Error(`Choose the ${what}'s file, or paste its text.`);
      return text;
    },
  };
}

/** Reads a file as its byte order mark says, since Windows may have saved it again as UTF-16. */
async function textOf(file) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  const encoding = { 0xff: "utf-16le", 0xfe: "utf-16be" }[bytes[0]] ?? "utf-8";
  return new TextDecoder(encoding).decode(bytes);
}

function saveButton(label, fileName, text) {
  const onclick = () => download(fileName, new Blob([text], { type: "text/plain" }));
  return h("button", { type: "button", onclick }, icon("download"), label);
}

/** The admin's side: it shows whose request it is before anything is granted. */
export function admit(circles, fleet) {
  const paper = paperInput("request");
  ask({
    title: "Admit a device",
    content: [h("p.hint", {}, "The device makes its request under Fleet, Members, in its own console."), paper.content],
    verb: "Continue",
    async submit() {
      const request = await paper.text();
      return { request, ...(await send("POST", "members/inspect", { request })) };
    },
    then: (applicant) => grantRoles(applicant, circles, fleet),
  });
}

function grantRoles({ request, name, fingerprint }, circles, fleet) {
  const { content, chosen } = rolePickers(circles);
  const compared = h("input", { type: "checkbox", required: true });
  const roles = () => Object.fromEntries(chosen().filter(([, role]) => role));
  ask({
    title: `Admit ${name}?`,
    content: [
      fields({ Fingerprint: h("code", {}, fingerprint) }),
      h("label.check", {}, compared, "The device itself shows this same fingerprint."),
      content,
    ],
    verb: "Admit",
    submit: () => send("POST", "members/admit", { request, circles: roles() }),
    then({ welcome }) {
      refresh();
      openDialog(`${name} is admitted`,
        h("p", {}, "Take it this welcome on any stick. Tell it the fleet's fingerprint some other way, as by phone."),
        fields({ "The fleet's fingerprint": h("code", {}, fleet.fingerprint) }),
        h("footer", {}, saveButton("Save the welcome", `${name}-welcome.txt`, welcome)),
      );
    },
  });
}

/** The newcomer's side. It is opened twice: to save the request, and later to hand in the welcome. */
export async function join() {
  const { request, name, fingerprint } = await send("POST", "fleet/request");
  const paper = paperInput("welcome");
  const fleetFingerprint = h("input", { required: true, autocomplete: "off", autocapitalize: "none" });
  ask({
    title: "Join a managed fleet",
    content: [
      h("h3.section", {}, "First: take the request to an admin"),
      fields({ "This device's fingerprint": h("code", {}, fingerprint) }),
      h("p", {}, saveButton("Save the request", `${name}-request.txt`, request)),
      h("h3.section", {}, "Then: come back with the welcome"),
      paper.content,
      field("The fleet's fingerprint, as the admin told it to you", fleetFingerprint),
    ],
    verb: "Join",
    async submit() {
      await send("POST", "fleet/accept", { welcome: await paper.text(), fingerprint: fleetFingerprint.value.trim() });
    },
    then: () => done("Joined. The next sync brings this device's notes."),
  });
}
