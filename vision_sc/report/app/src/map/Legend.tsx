import type { Loaded } from "../data/variables";
import { nameOf, reference, selectGroup, selection } from "../state/selection";
import { type Coloring, gradient, groupColor, NO_VALUE, SIDE_COLORS } from "./colors";

export const Ramp = (props: { colors: string[]; low: string; high: string; label: string }) => (
  <span class="ramp">
    <b>{props.label}</b>
    {props.low}
    <i style={{ background: gradient(props.colors) }} />
    {props.high}
  </span>
);

/** A button for each group, which selects its cells. */
export const Groups = ({ variable }: { variable: Loaded }) => (
  <>
    {variable.categories?.map((name, group) => (
      <button
        key={name}
        type="button"
        class="swatch"
        title={`Select the cells of ${name}. With Shift, add them to the selection.`}
        onClick={(e) => selectGroup(variable, group, e.shiftKey || e.ctrlKey || e.metaKey)}
      >
        <i style={{ background: groupColor(group) }} />
        {name}
      </button>
    ))}
  </>
);

/** The names and colours of the two sides, when two selections are compared. */
export function sideKeys(): string[][] {
  const [a, b] = [selection.value, reference.value];
  return a && b ? [a, b].map((side, i) => [`Rim: ${nameOf(side)}`, SIDE_COLORS[i]]) : [];
}

/** This lies over the map, which would have to shrink to make room for it. */
export const Sides = () => (
  <div class="sides">
    {sideKeys().map(([name, color]) => (
      <span key={color} class="swatch">
        <i style={{ borderColor: color }} />
        {name}
      </span>
    ))}
  </div>
);

export const Legend = ({ coloring }: { coloring: Coloring | undefined }) => (
  <fieldset class="legend" aria-label="Legend">
    {coloring?.ramp && <Ramp {...coloring.ramp} />}
    {coloring && <Groups variable={coloring.variable} />}
    {coloring?.blank && (
      <span class="swatch">
        <i style={{ background: NO_VALUE }} />
        {coloring.blank}
      </span>
    )}
  </fieldset>
);
