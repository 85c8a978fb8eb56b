import { csvFormatRows } from "d3-dsv";
import type { Cell } from "../data/manifest";
import { clip } from "./text";

/** File systems take names of 255 bytes, and browsers add to them while they write. */
const MAX_NAME = 220;

export function download(name: string, extension: string, content: Blob) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(content);
  link.download = `${clip(name.replace(/[^\p{L}\p{N}]+/gu, "_"), MAX_NAME)}.${extension}`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Text that a spreadsheet would run as a formula gets an apostrophe first. */
function asText(cell: Cell | undefined): string {
  if (typeof cell === "string") return /^'*[=+\-@\t\r]/.test(cell) ? `'${cell}` : cell;
  if (typeof cell === "boolean") return cell ? "True" : "False";
  if (cell == null || Number.isNaN(cell)) return "";
  return String(Number.isInteger(cell) ? cell : Number(cell.toPrecision(6)));
}

export const unguard = (text: string) => text.replace(/^'(?='*[=+\-@])/, "");

export function downloadCsv(name: string, rows: (Cell | undefined)[][]) {
  const text = csvFormatRows(rows.map((row) => row.map(asText)));
  // Excel reads UTF-8 only after a byte-order mark.
  download(name, "csv", new Blob(["\ufeff", text, "\n"], { type: "text/csv" }));
}
