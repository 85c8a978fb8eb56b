/** selections.csv, which `vs.io.read_selections` reads too: a row for each cell of each selection. */
import { group } from "d3-array";
import { dsvFormat } from "d3-dsv";
import { cellNames } from "../data/chunks";
import { downloadCsv, unguard } from "../ui/download";
import { plural } from "../ui/format";
import { save, saved } from "./saved";
import { reference, selection, selectionOf } from "./selection";

const HEADINGS = ["cell", "selection"];

/** Save both sides of the comparison on screen, and export all that is saved. */
export async function exportSelections() {
  for (const side of [reference.value, selection.value]) if (side) save(side);
  const names = await cellNames();
  const rows = saved.value.flatMap(({ name, mask }) =>
    names.filter((_, cell) => mask[cell]).map((cell) => [cell, name]),
  );
  downloadCsv("selections", [HEADINGS, ...rows]);
}

/** Save the selections of a file, and say what was read. */
export async function importSelections(file: File): Promise<string> {
  const text = await file.text();
  // A spreadsheet may have saved the file again, with its own separator.
  const [headings = [], ...rows] = dsvFormat(text.match(/[,;\t]/)?.[0] ?? ",").parseRows(
    text,
    (row) => row.map((field) => unguard(field.trim())),
  );
  const [cell, name] = HEADINGS.map((wanted) =>
    headings.findIndex((h) => h.toLowerCase() === wanted),
  );
  if (cell < 0 || name < 0) {
    throw new Error(
      `${file.name} needs the columns “cell” and “selection”, as Export writes them.`,
    );
  }
  const places = new Map((await cellNames()).map((text, place) => [text.trim(), place]));
  const listed = rows.filter((row) => row[cell]);
  const found = listed.filter((row) => places.has(row[cell]));
  if (!found.length) throw new Error(`None of the cells in ${file.name} is in this report.`);

  const byName = group(found, (row) => row[name] ?? "");
  for (const [title, members] of byName) {
    const one = selectionOf(
      title,
      members.map((row) => places.get(row[cell]) as number),
    );
    const same = saved.value.find((other) => other.name === title);
    if (!same?.mask.every((is, i) => is === one.mask[i])) save(one);
  }
  const strangers = listed.length - found.length;
  const rest = strangers ? `, without ${plural(strangers, "cell")} that this report lacks` : "";
  return `Loaded ${plural(byName.size, "selection")}${rest}.`;
}
