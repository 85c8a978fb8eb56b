/** The cells in hand, those that they are compared with, and the one under the pointer. */
import { batch, computed, signal } from "@preact/signals";
import { manifest } from "../data/manifest";
import { type Loaded, valueAt } from "../data/variables";
import { openTab } from "./view";

export interface Selection {
  /** Stays the same through renaming, saving and reloading. */
  id: string;
  name: string;
  /** 1 for each cell in it. */
  mask: Uint8Array;
  size: number;
}

export const selection = signal<Selection | null>(null);
/** What the selection is compared with, or null for all other cells. */
export const reference = signal<Selection | null>(null);
export const hovered = signal<number | null>(null);

const [inside, outside] = [selection, reference].map((side) => computed(() => side.value?.mask));

/** 1 for the selection and 2 for its reference. Cells in both are on neither side. */
export const sides = computed(() => {
  const other = outside.value;
  return inside.value?.map((is, cell) => (other ? (is + 2 * other[cell]) % 3 : 2 - is));
});

/** The cells that stand out on the maps: 1 for the selection, and 2 for a chosen reference. */
export const highlight = computed(
  () =>
    sides.value && {
      sides: (outside.value ? sides : inside).value as Uint8Array,
      both: !!outside.value,
    },
);

export function selectionOf(name: string, cells: Iterable<number>, before?: Uint8Array): Selection {
  const mask = before?.slice() ?? new Uint8Array(manifest.nCells);
  for (const cell of cells) mask[cell] = 1;
  const size = mask.reduce((sum, is) => sum + is, 0);
  return { id: Math.random().toString(36).slice(2), name, mask, size };
}

export function hold(chosen: Selection | null, against: Selection | null = null) {
  batch(() => {
    selection.value = chosen;
    reference.value = against;
  });
}

/** Select cells, or with `extend` add them to the selection. New ones face all other cells. */
export function select(name: string, cells: Iterable<number>, extend = false) {
  const before = extend ? selection.value : null;
  const joined = before && before.name !== name ? `${before.name} + ${name}` : name;
  const chosen = selectionOf(joined, cells, before?.mask);
  if (!chosen.size) return;
  hold(chosen, before && reference.value);
  openTab("cells");
}

export const cellsOf = (variable: Loaded, group: number) =>
  [...variable.codes.keys()].filter((cell) => valueAt(variable, cell) === group);

export function selectGroup(variable: Loaded, group: number, extend: boolean) {
  select(variable.categories?.[group] ?? "", cellsOf(variable, group), extend);
}

export function rename(name: string) {
  selection.value &&= { ...selection.value, name };
}

export const nameOf = ({ name }: Selection) => name.trim() || "Selection";
export const swapSides = () => hold(reference.value, selection.value);
export const clearSelection = () => hold(null);
