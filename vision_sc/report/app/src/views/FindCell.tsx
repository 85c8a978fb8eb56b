import { useState } from "preact/hooks";
import { cellNames } from "../data/chunks";
import { layoutOf } from "../map/layout";
import { HOME } from "../map/viewport";
import { axesOf, moveCamera, update, view } from "../state/view";
import { Button, Problem } from "../ui/controls";
import { count } from "../ui/format";

const MAX_OFFERED = 12;

/** Open a cell, and centre on it each map that has been zoomed in. */
async function show(cell: number) {
  const all = view.panels.value.map(axesOf);
  for (const [i, { x, y }] of (await Promise.all(all.map(layoutOf))).entries()) {
    const [, , zoom] = view.cameras.value[all[i]] ?? HOME;
    const [left, up] = [x.positions[cell], y.positions[cell]];
    if (!Number.isNaN(left + up)) moveCamera(all[i], zoom > 1 ? [left, up, zoom] : HOME);
  }
  update({ cell });
}

/** Find a cell by its name, or by a part of it such as the barcode without its sample. */
export function FindCell() {
  const [result, setResult] = useState<{ query: string; names: string[]; cells: number[] }>();
  async function find(query: string) {
    const [names, part] = [await cellNames(), query.toLowerCase()];
    const cells = names.includes(query)
      ? [names.indexOf(query)]
      : [...names.keys()].filter((cell) => names[cell].toLowerCase().includes(part));
    setResult({ query, names, cells });
    if (cells.length === 1) await show(cells[0]);
  }
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        find(String(new FormData(event.currentTarget).get("cell")).trim());
      }}
    >
      <div class="toolbar">
        <input
          name="cell"
          class="search"
          aria-label="Name of a cell"
          placeholder="Name or barcode"
        />
        <button type="submit" class="button">
          Find
        </button>
      </div>
      {result?.cells.length === 0 && (
        <Problem>
          No cell’s name holds “{result.query}”. The first is named {result.names[0]}.
        </Problem>
      )}
      {result && result.cells.length > 1 && (
        <div class="toolbar wrap">
          <span class="note">{count(result.cells.length)} cells match:</span>
          {result.cells.slice(0, MAX_OFFERED).map((cell) => (
            <Button key={cell} onClick={() => show(cell)}>
              {result.names[cell]}
            </Button>
          ))}
        </div>
      )}
    </form>
  );
}
