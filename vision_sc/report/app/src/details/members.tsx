/** The genes of a signature or program, and the other way round. */
import { useMemo } from "preact/hooks";
import type { Variable } from "../data/variables";
import { shown, updatePanel } from "../state/view";
import { type Column, nameColumn, numberColumn } from "../ui/columns";
import { Button } from "../ui/controls";
import { known, number, short } from "../ui/format";
import { Table } from "../ui/Table";
import { clip } from "../ui/text";
import { HELP } from "../ui/words";

export type Member = Variable & { sign: number; weight: number; importance: number };

export function memberColumns(label: string, rows: Member[]): Column<Member>[] {
  const has = (key: "weight" | "importance") => rows.some((row) => known(row[key]));
  const columns: (Column<Member> | false)[] = [
    nameColumn(label),
    {
      key: "sign",
      label: rows.some(({ sign }) => sign < 0) ? "Sign" : undefined,
      width: 46,
      value: ({ sign }) => sign,
      show: ({ sign }) => (sign < 0 ? "down" : "up"),
    },
    has("weight") &&
      numberColumn<Member>("weight", "Weight", number, { width: 54, help: HELP.weight }),
    has("importance") &&
      numberColumn<Member>("importance", "Import.", number, {
        width: 58,
        help: HELP.importance,
      }),
  ];
  return columns.filter((column) => column !== false);
}

interface Props<Row> {
  title: string;
  of: Variable;
  rows: Row[];
  columnsFor(rows: Row[]): Column<Row>[];
}

/** A table in the details. Its rows colour the map in turn, while the details stay as they are. */
export function Related<Row extends Variable>({ title, of, rows, columnsFor }: Props<Row>) {
  const columns = useMemo(() => columnsFor(rows), [rows]);
  const current = rows.find(({ id }) => id === shown.value?.id);
  return (
    <section class="card" aria-label={title}>
      <h3>{title}</h3>
      <Table
        name={`${of.name}: ${title}`}
        rows={rows}
        columns={columns}
        isChosen={(row) => row === current}
        onChoose={({ id }) => updatePanel({ color: id, about: of.id })}
      >
        {current && (
          <Button label={`Open ${current.name}`} onClick={() => updatePanel({ color: current.id })}>
            Open {clip(short(current), 10)}
          </Button>
        )}
      </Table>
    </section>
  );
}
