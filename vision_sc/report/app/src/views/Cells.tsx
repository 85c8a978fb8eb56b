import { useState } from "preact/hooks";
import { cellNames } from "../data/chunks";
import { loadGrouping } from "../data/variables";
import { Groups } from "../map/Legend";
import {
  against,
  reference,
  type Selection,
  save,
  saved,
  selection,
  sides,
} from "../state/selection";
import { update, view } from "../state/view";
import { Await, asOptions, Button, Problem, Select } from "../ui/controls";
import { downloadCsv } from "../ui/download";
import { count, plural } from "../ui/format";
import { useAsync } from "../ui/hooks";
import { Ranking } from "./Ranking";
import { GroupBy } from "./shared";

/** Export the saved selections, and the one in hand if it is not among them. */
async function exportSelections() {
  const current = selection.value;
  if (current && !saved.value.some(({ mask }) => mask === current.mask)) save(current.name);
  const names = await cellNames();
  const rows = saved.value.flatMap(({ name, mask }) =>
    names.filter((_, cell) => mask[cell]).map((cell) => [cell, name]),
  );
  downloadCsv("selections", [["cell", "selection"], ...rows]);
}

function Saved() {
  if (!saved.value.length) return null;
  return (
    <fieldset class="toolbar wrap" aria-label="Saved selections">
      {saved.value.map((one) => (
        <span key={one.name} class="chip" aria-current={one.mask === selection.value?.mask}>
          <Button
            onClick={() => {
              selection.value = one;
            }}
          >
            {one.name} <small>{count(one.size)}</small>
          </Button>
          <Button
            icon="close"
            label={`Delete ${one.name}`}
            onClick={() => {
              saved.value = saved.value.filter((other) => other !== one);
            }}
          />
        </span>
      ))}
      <span class="note">Export these to keep them after the page closes.</span>
    </fieldset>
  );
}

const ExportButton = () => (
  <Button icon="download" label="Export selections as CSV" onClick={exportSelections}>
    Export
  </Button>
);

function Current({ current, sides }: { current: Selection; sides: Uint8Array }) {
  const others = saved.value.filter(({ mask }) => mask !== current.mask).map(({ name }) => name);
  const shared = current.size - sides.reduce((n, side) => n + +(side === 1), 0);
  return (
    <>
      <form
        class="toolbar"
        onSubmit={(event) => {
          event.preventDefault();
          save(String(new FormData(event.currentTarget).get("name")).trim() || current.name);
        }}
      >
        <b class="size">{plural(current.size, "cell")}</b>
        <input
          key={current}
          name="name"
          class="search"
          aria-label="Name of the selection"
          defaultValue={current.name}
        />
        <button type="submit" class="button primary">
          Save
        </button>
        <ExportButton />
      </form>
      <Saved />
      <div class="toolbar">
        <Select
          label="Compare with"
          options={[{ key: "", label: "All other cells" }, ...asOptions(others)]}
          value={reference.value?.name ?? ""}
          onChange={(name) => {
            against.value = name;
          }}
        />
        <span class="note">
          {shared > 0 && `${plural(shared, "cell")} in both, left out`}
          {!others.length && "or a selection you saved"}
        </span>
      </div>
      {sides.includes(1) && sides.includes(2) ? (
        <Ranking sides={sides} />
      ) : (
        <Problem>One side of this comparison has no cells of its own.</Problem>
      )}
    </>
  );
}

function FindCell() {
  const [missing, setMissing] = useState("");
  return (
    <form
      onSubmit={async (event) => {
        event.preventDefault();
        const name = String(new FormData(event.currentTarget).get("cell")).trim();
        const cell = (await cellNames()).indexOf(name);
        setMissing(cell < 0 ? name : "");
        if (cell >= 0) update({ cell });
      }}
    >
      <div class="toolbar">
        <input
          name="cell"
          class="search"
          aria-label="Name of a cell"
          placeholder="Name of a cell"
        />
        <button type="submit" class="button">
          Find
        </button>
      </div>
      {missing && <Problem>No cell is named {missing}.</Problem>}
    </form>
  );
}

function Start() {
  const groupby = view.groupby.value;
  const groups = useAsync(() => loadGrouping(groupby), [groupby]);
  return (
    <div class="start">
      <h2>Select cells to see what sets them apart</h2>
      <p>
        Choose <b>Lasso</b> above the map, or hold Shift, and drag around them. Hold Ctrl or ⌘ as
        well to add more.
      </p>
      <Await state={groups}>
        {(variable) =>
          variable && (
            <>
              <h3>Or pick a group</h3>
              <GroupBy />
              <div class="groups">
                <Groups variable={variable} />
              </div>
            </>
          )
        }
      </Await>
      {saved.value.length > 0 && (
        <>
          <h3>Or return to a saved selection</h3>
          <Saved />
          <ExportButton />
        </>
      )}
      <h3>For one cell, click it on the map or give its name</h3>
      <FindCell />
    </div>
  );
}

export const Cells = () =>
  selection.value && sides.value ? (
    <Current current={selection.value} sides={sides.value} />
  ) : (
    <Start />
  );
