/** Summaries of a variable within groups of cells. */

import { manifest } from "../data/manifest";
import { remember } from "../data/remember";
import { type Loaded, loadGrouping, valueAt } from "../data/variables";

/** Charts show at most this many groups, the largest. */
export const MAX_GROUPS = 40;

export interface Group {
  name: string;
  index: number;
  cells: number[];
}

/** The groups of a column of meta-data, or all cells as one group if there is no such column. */
export const groupsOf = remember(6, async (groupby: string): Promise<Group[]> => {
  const variable = await loadGrouping(groupby);
  if (!variable) {
    return [{ name: "All cells", index: 0, cells: [...Array(manifest.nCells).keys()] }];
  }
  const groups = (variable.categories ?? []).map(
    (name, index): Group => ({ name, index, cells: [] }),
  );
  for (let cell = 0; cell < manifest.nCells; cell++)
    groups[valueAt(variable, cell)]?.cells.push(cell);
  return groups
    .sort((a, b) => b.cells.length - a.cells.length)
    .slice(0, MAX_GROUPS)
    .sort((a, b) => a.index - b.index);
});

/** The values of the group's cells that have one. */
export function valuesIn(variable: Loaded, { cells }: Group): Float32Array {
  const values = new Float32Array(cells.length);
  let n = 0;
  for (const cell of cells) {
    values[n] = valueAt(variable, cell);
    if (!Number.isNaN(values[n])) n++;
  }
  return values.subarray(0, n);
}

export function mean(values: ArrayLike<number>): number {
  let sum = 0;
  for (let i = 0; i < values.length; i++) sum += values[i];
  return sum / values.length;
}
