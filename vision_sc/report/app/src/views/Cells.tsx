import { loadGrouping } from "../data/variables";
import { Groups } from "../map/Legend";
import { save, saved } from "../state/saved";
import {
  cellsOf,
  hold,
  nameOf,
  reference,
  rename,
  type Selection,
  selection,
  selectionOf,
  sides,
  swapSides,
} from "../state/selection";
import { view } from "../state/view";
import { Await, Button, Problem, Select } from "../ui/controls";
import { plural } from "../ui/format";
import { useAsync } from "../ui/hooks";
import { FindCell } from "./FindCell";
import { Ranking } from "./Ranking";
import { Selections } from "./Selections";
import { GroupBy } from "./shared";

const REST = "All other cells";

function useGrouping() {
  const groupby = view.groupby.value;
  return useAsync(() => loadGrouping(groupby), [groupby]);
}

/** The other side of the comparison: all other cells, a saved selection or a group. */
function Against({ current }: { current: Selection }) {
  const [groups, against] = [useGrouping().value, reference.value];
  const others = saved.value.filter(({ id }) => id !== current.id);
  if (against && !others.some(({ id }) => id === against.id)) others.push(against);
  const taken = new Set([current, ...others].map(({ name }) => name));
  const options = [
    { key: "", label: REST, make: () => null },
    ...others.map((one) => ({ key: one.id, label: nameOf(one), make: () => one })),
    ...(groups?.categories ?? []).flatMap((name, group) =>
      groups && !taken.has(name)
        ? {
            key: `group ${group}`,
            label: name,
            make: () => selectionOf(name, cellsOf(groups, group)),
          }
        : [],
    ),
  ];
  return (
    <Select
      label="Compare with"
      options={options}
      value={against?.id ?? ""}
      onChange={(chosen) => hold(current, options.find(({ key }) => key === chosen)?.make())}
    />
  );
}

function Current({ current, sides }: { current: Selection; sides: Uint8Array }) {
  const against = reference.value;
  const shared = current.size - sides.reduce((n, side) => n + +(side === 1), 0);
  return (
    <>
      <form
        class="toolbar"
        onSubmit={(event) => {
          event.preventDefault();
          save(current);
        }}
      >
        <b class="size">{plural(current.size, "cell")}</b>
        <input
          class="search"
          aria-label="Name of the selection"
          value={current.name}
          onInput={(event) => rename(event.currentTarget.value)}
        />
        <button type="submit" class="button primary">
          Save
        </button>
      </form>
      <div class="toolbar">
        <Against current={current} />
        <Button label="Swap the two sides" disabled={!against} onClick={swapSides}>
          ⇄ Swap
        </Button>
        {shared > 0 && <span class="note">{plural(shared, "cell")} in both, left out</span>}
      </div>
      <Selections />
      {sides.includes(1) && sides.includes(2) ? (
        <Ranking
          sides={sides}
          group={nameOf(current)}
          reference={against ? nameOf(against) : "rest"}
        />
      ) : (
        <Problem>One side of this comparison has no cells of its own.</Problem>
      )}
    </>
  );
}

function Start() {
  return (
    <div class="start">
      <h2>Select cells to see what sets them apart</h2>
      <p>
        Choose <b>Lasso</b> above the map, or hold Shift, and drag around them. Hold Ctrl or ⌘ as
        well to add more. On a tree, click a branch.
      </p>
      <Await state={useGrouping()}>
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
      <h3>Or return to a saved selection</h3>
      <Selections />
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
