import { signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { Cell } from "../data/manifest";
import { type Column, exportTable, sorted } from "./columns";
import { Button } from "./controls";
import { downloadCsv } from "./download";
import { count, plural } from "./format";
import { Grip } from "./Grip";
import { useSize } from "./hooks";
import { font, widest } from "./text";

const NAME_WIDTH = 170;
/** The width that the reader gave the main tables' first column. */
const nameWidth = signal<number | null>(null);

interface Props<Row> {
  name: string;
  rows: Row[];
  columns: Column<Row>[];
  /** Give both to keep the order outside the table. */
  sort?: string;
  onSort?(sort: string): void;
  /** Choose which of the sorted rows are on screen, and so exported. */
  arrange?(rows: Row[]): Row[];
  isChosen?(row: Row): boolean;
  onChoose?(row: Row): void;
  /** Called by the right and left arrow keys. */
  onUnfold?(row: Row, open: boolean): void;
  /** Whether the first column can be widened. */
  resizable?: boolean;
  /** Whether to start at the top, as a new ranking should, and not at the chosen row. */
  fromTop?: boolean;
  rowHeight?: number;
  /** The rows of the CSV file, if they are not one for each row of the table. */
  toCsv?(rows: Row[]): Cell[][];
  empty?: string;
  /** A key to the table, shown below it. */
  children?: ComponentChildren;
}

/** A sortable table that draws only the rows in sight. */
export function Table<Row extends { name: string }>(props: Props<Row>) {
  const { name, columns, arrange, isChosen, onChoose, toCsv, rowHeight = 28 } = props;
  const [ownSort, setOwnSort] = useState("");
  const [sort, onSort] = [props.sort ?? ownSort, props.onSort ?? setOwnSort];
  const [scroller, { height }] = useSize<HTMLDivElement>();
  const [top, setTop] = useState(0);
  const [cursor, setCursor] = useState(-1);

  const all = useMemo(() => sorted(props.rows, columns, sort), [props.rows, columns, sort]);
  const rows = useMemo(() => arrange?.(all) ?? all, [all, arrange]);
  useLayoutEffect(() => {
    scroller.current?.scrollTo({ top: 0 });
    setCursor(-1);
  }, [props.rows, sort]);

  const roomIn = (box: HTMLElement) => height - (box.querySelector("thead")?.offsetHeight ?? 0);
  const chosen = isChosen ? rows.findIndex(isChosen) : -1;
  // A row that was chosen elsewhere, or by a link, is brought into sight.
  useLayoutEffect(() => {
    const box = scroller.current;
    if (!box || !height || chosen < 0 || props.fromTop) return;
    const offset = chosen * rowHeight - box.scrollTop;
    if (offset <= -rowHeight || offset >= roomIn(box)) box.scrollTop += offset - roomIn(box) / 2;
  }, [rows[chosen]?.name, height > 0]);

  const visible = columns.filter(({ label }) => label !== undefined);
  const first = Math.max(0, Math.floor(top / rowHeight) - 4);
  const inSight = rows.slice(first, first + Math.ceil(height / rowHeight) + 8);
  const above = Math.min(first, rows.length);
  const flexible = (props.resizable && nameWidth.value) || NAME_WIDTH;
  const width = visible.reduce((sum, column) => sum + (column.width ?? flexible), 0);
  const classOf = (column: Column<Row>) => column.look ?? (column.width ? "number" : "text");

  function choose(index: number) {
    setCursor(index);
    onChoose?.(rows[index]);
  }
  function onKeyDown(event: KeyboardEvent) {
    const box = scroller.current;
    if (!box || !rows.length || event.target !== box) return;
    const room = roomIn(box);
    const page = Math.floor(room / rowHeight);
    const at = rows[cursor] && (chosen < 0 || isChosen?.(rows[cursor])) ? cursor : chosen;
    const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, Enter: 0 };
    const step = { ...steps, Home: -rows.length, End: rows.length }[event.key];
    if (step !== undefined) {
      const next = Math.max(0, Math.min(rows.length - 1, at + step));
      const lowest = (next + 1) * rowHeight - room;
      box.scrollTop = Math.max(lowest, Math.min(box.scrollTop, next * rowHeight));
      choose(next);
    } else if (props.onUnfold && at >= 0 && /^Arrow(Left|Right)$/.test(event.key)) {
      props.onUnfold(rows[at], event.key === "ArrowRight");
    } else return;
    event.preventDefault();
  }

  function resize(to: number) {
    nameWidth.value = Math.max(
      NAME_WIDTH,
      Math.min(to, (scroller.current?.clientWidth ?? to) - 60),
    );
  }
  const fitNames = () =>
    resize(
      24 +
        widest(
          inSight.map((row) => row.name),
          font(12),
        ),
    );

  function heading(column: Column<Row>, place: number) {
    const direction = sort.slice(1) === column.key ? sort[0] : undefined;
    const ascend = direction ? direction === "-" : column.ascending;
    return (
      <th
        key={column.key}
        class={classOf(column)}
        style={{ width: column.width ? `${column.width}px` : "auto" }}
        aria-sort={direction ? (direction === "+" ? "ascending" : "descending") : undefined}
      >
        <button
          type="button"
          title={column.help ?? column.label}
          onClick={() => onSort((ascend ? "+" : "-") + column.key)}
        >
          {column.label}
          {column.detail && <small>{column.detail}</small>}
        </button>
        {props.resizable && place === 0 && (
          <Grip label="Drag to widen the names" onResize={resize} onDblClick={fitNames} />
        )}
      </th>
    );
  }

  return (
    <div class="table">
      <section
        class="scroller"
        ref={scroller}
        aria-label={`${name}. The arrow keys move through the rows.`}
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and takes the arrow keys
        tabIndex={0}
        onScroll={(event) => setTop(event.currentTarget.scrollTop)}
        onKeyDown={onKeyDown}
      >
        <table
          aria-label={name}
          aria-rowcount={rows.length + 1}
          style={{ "--width": `${width}px` }}
        >
          <thead>
            <tr>{visible.map(heading)}</tr>
          </thead>
          <tbody
            class={onChoose && "choosable"}
            style={{
              "--above": `${above * rowHeight}px`,
              "--below": `${(rows.length - above - inSight.length) * rowHeight}px`,
            }}
          >
            {inSight.map((row, i) => (
              <tr
                key={first + i}
                aria-rowindex={first + i + 2}
                aria-current={isChosen?.(row) || undefined}
                style={{ height: `${rowHeight}px` }}
                onClick={() => choose(first + i)}
              >
                {visible.map((column) => (
                  <td
                    key={column.key}
                    class={classOf(column)}
                    title={column.width ? undefined : String(column.value(row) ?? "")}
                  >
                    {(column.show ?? column.value)(row)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
        {!rows.length && <p class="note empty">{props.empty ?? "Nothing matches this search."}</p>}
      </section>
      <footer>
        <span class="note">
          {rows.length < all.length && `${count(rows.length)} of `}
          {plural(all.length, "row")}
        </span>
        <span class="key">{props.children}</span>
        <Button
          icon="download"
          label={`Export ${name} as CSV`}
          onClick={() =>
            toCsv ? downloadCsv(name, toCsv(rows)) : exportTable(name, rows, columns)
          }
        >
          CSV
        </Button>
      </footer>
    </div>
  );
}
