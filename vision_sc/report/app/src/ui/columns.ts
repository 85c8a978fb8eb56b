/** What a table's columns are, how they sort and how they export. */
import { type ComponentChildren, h } from "preact";
import type { Cell } from "../data/manifest";
import { byName } from "../data/search";
import { Name } from "./controls";
import { downloadCsv } from "./download";
import { short } from "./format";

export interface Column<Row> {
  /** The heading in the CSV file. */
  key: string;
  value(row: Row): Cell | undefined;
  /** The heading on screen. A column without one is only exported. */
  label?: string;
  help?: string;
  /** In pixels. A column without one takes the room that is left. */
  width?: number;
  /** Smaller text under the heading. */
  detail?: string;
  /** Narrow cells of colour under a heading that runs upwards, or tiles with lines of text. */
  look?: "heat" | "tile";
  /** Whether the first click on the heading puts the smallest value first. */
  ascending?: boolean;
  show?(row: Row): ComponentChildren;
  sortBy?(row: Row): Cell | undefined;
}

export const nameColumn = <Row extends { id: string; name: string }>(
  label: string,
): Column<Row> => ({
  key: "name",
  label,
  ascending: true,
  value: (row) => row.name,
  show: (row) => h(Name, { text: short(row) }),
});

export function numberColumn<Row>(
  key: keyof Row & string,
  label: string,
  write: (value: number) => string,
  more: Partial<Column<Row>> = {},
): Column<Row> {
  const value = (row: Row) => row[key] as number;
  return { key, label, width: 64, value, show: (row) => write(value(row)), ...more };
}

export const exported = <Row>(...keys: (keyof Row & string)[]): Column<Row>[] =>
  keys.map((key) => ({ key, value: (row) => row[key] as Cell }));

/** `sort` is `+` or `-` and a column's key. Rows without a value come last either way. */
export function sorted<Row>(rows: Row[], columns: Column<Row>[], sort: string): Row[] {
  const column = columns.find(({ key }) => key === sort.slice(1));
  if (!column) return rows;
  const sign = sort[0] === "+" ? 1 : -1;
  const keyed = rows.map((row) => ({ row, key: (column.sortBy ?? column.value)(row) }));
  const blank = ({ key }: (typeof keyed)[0]) => key == null || key === "" || Number.isNaN(key);
  const order = (a: Cell | undefined, b: Cell | undefined) =>
    typeof a === "string" ? byName.compare(a, String(b)) : Number(a) - Number(b);
  const filled = keyed.filter((entry) => !blank(entry)).sort((a, b) => sign * order(a.key, b.key));
  return [...filled, ...keyed.filter(blank)].map(({ row }) => row);
}

export function exportTable<Row>(name: string, rows: Row[], columns: Column<Row>[]) {
  const body = rows.map((row) => columns.map((column) => column.value(row)));
  downloadCsv(name, [columns.map(({ key }) => key), ...body]);
}
