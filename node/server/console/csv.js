// Tables as files for a spreadsheet.

import { download } from "./actions.js";

const BYTE_ORDER_MARK = "\ufeff"; // Without it, Excel doesn't read the file as UTF-8.
// A spreadsheet runs a cell that starts like this as a formula.
const FORMULA_START = /^(?:\s*[=+\-@＝＋－＠]|[\t\r\n])/;

export function downloadCsv(name, rows) {
  const lines = rows.map((row) => `${row.map(cell).join(",")}\r\n`);
  download(name, new Blob([BYTE_ORDER_MARK, ...lines], { type: "text/csv" }));
}

function cell(value) {
  if (typeof value === "number") return String(value);
  const text = FORMULA_START.test(value) ? `'${value}` : value;
  return `"${text.replaceAll('"', '""')}"`;
}
