// A managed fleet: what awaits an admin, the devices, and the circles.

import { action } from "./actions.js";
import { get, session } from "./api.js";
import { badge, empty, h, heading } from "./dom.js";
import { fleetTabs } from "./fleet.js";
import { counted } from "./format.js";
import { icon } from "./icons.js";
import { admit, join } from "./joining.js";
import { changeRoles, createCircle, makeAdmin, revoke } from "./member-dialogs.js";
import { erasureRequests, heldChanges, pastErasures } from "./pending.js";

export async function membersView() {
  const fleet = await get("fleet");
  if (!fleet.managed) return openFleet();
  const isInCharge = fleet.admin && session.may("admin");
  const [members, circles, pending, erasures] = await Promise.all([
    get("members"),
    get("circles"),
    isInCharge && Promise.all([erasureRequests(), heldChanges()]),
    isInCharge && pastErasures(),
  ]);
  const names = circles.map(({ name }) => name);
  const admitButton = h("button.solid", { id: "admit", onclick: () => admit(names, fleet) }, icon("plus"), "Admit");
  return [
    heading("Fleet", ["Its fingerprint is ", h("code", {}, fleet.fingerprint)], isInCharge && admitButton),
    fleetTabs("Members"),
    !isInCharge && h("p.hint", {}, "Members are changed on an admin's device, with an admin key."),
    pending,
    h("h2.section", {}, "Devices"),
    h("ul.notes.card", { "aria-label": "Devices" }, members
      .toSorted((one, other) => one.revoked - other.revoked)
      .map((member) => memberRow(member, fleet, isInCharge && names))),
    h("header.section-header", {},
      h("h2.section", {}, "Circles that this device holds"),
      isInCharge && h("button.quiet", { id: "new-circle", onclick: createCircle }, icon("plus"), "New circle"),
    ),
    circles.length
      ? h("ul.notes.card", { "aria-label": "Circles" }, circles.map((circle) => circleRow(circle, members)))
      : empty("No circles", "This device holds no notes until an admin gives it a circle."),
    erasures,
  ];
}

function openFleet() {
  const notice = empty("This fleet is open", "Every device holds every note. A managed fleet has circles and roles.");
  if (session.may("admin")) {
    notice.append(h("p.afterword", {}, h("button", { id: "join", onclick: action(join) }, "Join a managed fleet…")));
  }
  return [heading("Fleet", "Who may read and write what"), fleetTabs("Members"), notice];
}

/** Returns a device's row. With `circles`, the names of those that it may be given, the row offers to change it. */
function memberRow(member, fleet, circles) {
  const button = (selector, label, onclick) =>
    h(selector, { id: `${label}-${member.name}`, "aria-label": `${label} ${member.name}`, onclick }, label);
  const roles = Object.entries(member.circles).map(([circle, role]) => badge(`${circle}: ${role}`));
  const isThisDevice = member.name === fleet.name;
  return h(member.revoked ? "li.note.member.past" : "li.note.member", {},
    h("div.labels", {},
      h("strong.text", {}, member.name),
      isThisDevice && badge("this device", "good"),
      member.revoked && badge("revoked", "bad"),
      member.admin ? !member.revoked && badge("admin of every circle", "warn") : roles,
    ),
    circles && !member.revoked && !isThisDevice && h("div.actions", {},
      !member.admin && [
        button("button.quiet", "Change", () => changeRoles(member, circles)),
        button("button.quiet", "Make admin", () => makeAdmin(member)),
      ],
      button("button.quiet.danger", "Revoke", () => revoke(member)),
    ),
  );
}

function circleRow({ name, role }, members) {
  const inIt = members.filter((member) => Object.hasOwn(member.circles, name));
  return h("li.note.member", {},
    h("div.labels", {}, h("strong", {}, name), badge(role)),
    h("p.hint", {}, `${counted(inIt.length, "device")}: ${inIt.map((member) => member.name).join(", ")}`),
  );
}
