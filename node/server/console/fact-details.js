// One fact, and the words that it rests on.

import { done } from "./actions.js";
import { get, send, session } from "./api.js";
import { ask, openDialog } from "./dialogs.js";
import { fields, h, quote } from "./dom.js";
import { statement } from "./format.js";
import { withPassage } from "./marks.js";
import { provenance } from "./note-details.js";
import { period, remarks } from "./timeline.js";

export async function showFact(fact) {
  const audit = await get(`audit/${fact.id}`);
  const retract = () => ask({
    title: "Retract this fact?",
    content: [h("p", {}, statement(fact)), h("p.hint", {}, "It ends now. Its note and its history stay.")],
    verb: "Retract",
    dangerous: true,
    submit: () => send("DELETE", `facts/${fact.id}`),
    then() {
      dialog.close();
      done("Retracted.");
    },
  });
  const dialog = openDialog(statement(fact),
    audit.premises?.length ? premises(audit.premises) : quote(withPassage(audit.note.memory, audit.quote)),
    fields({
      Held: period(fact),
      Remarks: remarks(fact).join("; ") || null,
      Site: fact.site,
      Confidence: fact.confidence.toFixed(2),
      Rule: fact.rule,
      // A derived fact has no one writer: each premise has its own.
      ...(!audit.premises?.length && { "API key": audit.note.provenance?.api_key, ...provenance(audit) }),
    }),
    session.may("write") && fact.state === "current" && !fact.negated &&
      h("footer", {}, h("button.danger", { onclick: retract }, "Retract…")),
  );
}

function premises(stated) {
  return [
    h("h3.section", {}, "It follows from"),
    stated.map((premise) => h("div.premise", {}, h("p.hint", {}, statement(premise.fact)), quote(premise.quote))),
  ];
}
