// Changing a managed fleet's circles, and what its devices may do.

import { done } from "./actions.js";
import { given, send } from "./api.js";
import { ask } from "./dialogs.js";
import { field, h, select, warning } from "./dom.js";

const ROLES = [["", "Not in it"], ["reader", "Reader"], ["writer", "Writer"]];
const FOLLOWING = "Other devices follow as they sync.";

/** Returns a list for the role in each circle, and a function that gives the pairs of a circle and its chosen role. */
export function rolePickers(circles, present = {}) {
  const roles = new Map(Object.entries(present));
  const pickers = circles.map((circle) => [circle, select({}, ROLES, roles.get(circle) ?? "")]);
  return {
    content: h("div.narrow", {}, pickers.map(([circle, picker]) => field(`Role in ${circle}`, picker))),
    chosen: () => pickers.map(([circle, picker]) => [circle, picker.value || null]),
  };
}

export function createCircle() {
  const name = h("input", { required: true, autofocus: true, autocapitalize: "none" });
  ask({
    title: "New circle",
    content: [field("Name", name), h("p.hint", {}, "Only admins hold it, until you give devices a role there.")],
    verb: "Create",
    submit: () => send("POST", "circles", { name: name.value }),
    then: () => done("Created."),
  });
}

export function changeRoles(member, circles) {
  const { content, chosen } = rolePickers(circles, member.circles);
  const granted = new Map(Object.entries(member.circles));
  ask({
    title: `What ${member.name} may do`,
    content: [content, h("p.hint", {}, "A device that is taken out of a circle removes that circle's notes.")],
    verb: "Save",
    async submit() {
      for (const [circle, role] of chosen()) {
        if (role === (granted.get(circle) ?? null)) continue;
        await send("POST", "members/grant", { device: member.name, circle, role });
        granted.set(circle, role);
      }
    },
    then: () => done(`Saved. ${FOLLOWING}`),
  });
}

function rootKeyInput() {
  return h("input", { type: "password", required: true, autocomplete: "off" });
}

export function makeAdmin({ name }) {
  const rootKey = rootKeyInput();
  ask({
    title: `Make ${name} an admin?`,
    content: [h("p", {}, "It will hold every circle, and can erase anything."), field("The fleet's root key", rootKey)],
    verb: "Make admin",
    submit: () => send("POST", "members/make-admin", { device: name, root_key: rootKey.value.trim() }),
    then: () => done(`${name} is an admin. ${FOLLOWING}`),
  });
}

export function revoke({ name, admin }) {
  const typed = h("input", { required: true, autofocus: true, autocomplete: "off", autocapitalize: "none" });
  const rootKey = admin ? rootKeyInput() : null;
  ask({
    title: `Revoke ${name}?`,
    content: [
      h("p", {}, "It is shut out for good, by each device that hears of this. It keeps what it holds already."),
      warning("Sync first if you can. What it wrote and is not here yet will be held until you accept it."),
      field("Type the device's name to confirm", typed),
      rootKey && field("The fleet's root key", rootKey),
    ],
    verb: "Revoke",
    dangerous: true,
    submit() {
      if (typed.value.trim() !== name) throw new Error("That is not this device's name.");
      return send("POST", "members/revoke", given({ device: name, root_key: rootKey?.value.trim() }));
    },
    then: () => done(`Revoked ${name}. Take the stick round, so that every device hears of it.`),
  });
}
