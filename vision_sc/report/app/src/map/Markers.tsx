import { cellNames } from "../data/chunks";
import { loadGrouping } from "../data/variables";
import { hovered } from "../state/selection";
import { view } from "../state/view";
import { short, valueText } from "../ui/format";
import { useAsync } from "../ui/hooks";
import type { Scene } from "./paint";
import type { Viewport } from "./viewport";

/** Rings around the clicked and the hovered cell, which every panel shows, and the tooltip. */
export function Markers({ scene, port }: { scene: Scene; port: Viewport }) {
  const { layout, coloring } = scene;
  const cell = hovered.value;
  const groupby = view.groupby.value;
  const about = useAsync(
    async () => (cell === null ? null : Promise.all([cellNames(), loadGrouping(groupby)])),
    [cell === null, groupby],
  );
  const [names, groups] = about.value ?? [];

  function place(of: number | null) {
    if (of === null) return null;
    const [x, y] = [port.x(layout.x.positions[of]), port.y(layout.y.positions[of])];
    return Number.isNaN(x + y) ? null : { x, y, style: { left: `${x}px`, top: `${y}px` } };
  }
  const [clicked, over] = [place(view.cell.value), place(cell)];
  const lines = [
    coloring.variable,
    ...(groups && groups.id !== coloring.variable.id ? [groups] : []),
  ];
  return (
    <>
      {clicked && <i class="ring clicked" style={clicked.style} />}
      {over && <i class="ring" style={over.style} />}
      {over && cell !== null && (
        <div role="tooltip" class={over.y < port.height / 2 ? "low" : ""}>
          <b>{names?.[cell]}</b>
          {lines.map((variable) => (
            <div key={variable.id}>
              <span>{short(variable)}</span> {valueText(variable, cell)}
            </div>
          ))}
        </div>
      )}
    </>
  );
}
