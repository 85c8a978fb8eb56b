import { grouping } from "../data/variables";
import { clearSelection, selection } from "../state/selection";
import { MAX_PANELS, update, view } from "../state/view";
import { Button, Switch } from "../ui/controls";
import { plural } from "../ui/format";
import { lassoing } from "./gestures";
import { Headline } from "./Headline";
import { Panel } from "./Panel";

const TOOLS = [
  { key: "move", label: "Move" },
  { key: "lasso", label: "Lasso" },
];
const SCALES = [
  { key: "value", label: "Value" },
  { key: "rank", label: "Rank" },
];

/** A new panel shows the groups, unless one does already. */
function addPanel() {
  const panels = view.panels.value;
  const [from, groups] = [panels[view.active.value], grouping(view.groupby.value)?.id];
  const fresh = groups && panels.every(({ color }) => color !== groups);
  const added = { x: from.x, y: from.y, color: fresh ? groups : from.color };
  update({ panels: [...panels, added], active: panels.length });
}

export function Maps() {
  const n = view.panels.value.length;
  return (
    <main class="maps">
      <Headline />
      <div class="toolbar">
        <Switch
          label="Dragging"
          options={TOOLS}
          value={lassoing.value ? "lasso" : "move"}
          onChange={(tool) => {
            lassoing.value = tool === "lasso";
          }}
        />
        <Switch
          label="Colour scale"
          options={SCALES}
          value={view.ranks.value ? "rank" : "value"}
          onChange={(scale) => update({ ranks: scale === "rank" })}
        />
        <span class="spacer" />
        {selection.value && (
          <Button icon="close" label="Clear the selection" onClick={clearSelection}>
            {plural(selection.value.size, "cell")}
          </Button>
        )}
        <Button icon="add" label="Add panel" disabled={n >= MAX_PANELS} onClick={addPanel}>
          Panel
        </Button>
      </div>
      <div class="panels" data-count={Math.min(n, MAX_PANELS)}>
        {view.panels.value.map((_, index) => (
          <Panel key={index} index={index} />
        ))}
      </div>
    </main>
  );
}
