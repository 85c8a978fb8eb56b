/** The cells in hand, those put aside under a name, and the one under the pointer. */
import { computed, signal } from "@preact/signals";
import { manifest } from "../data/manifest";
import { type Loaded, valueAt } from "../data/variables";
import { openTab } from "./view";

export interface Selection {
  name: string;
  /** 1 for each cell in it. */
  mask: Uint8Array;
  size: number;
}

export const selection = signal<Selection | null>(null);
export const saved = signal<Selection[]>([]);
/** The name of the saved selection to compare with, or "" for all other cells. */
export const against = signal("");
export const hovered = signal<number | null>(null);

export const reference = computed(() =>
  saved.value.find(({ name, mask }) => name === against.value && mask !== selection.value?.mask),
);

/** 1 for the selection and 2 for its reference. Cells in both are on neither side. */
export const sides = computed(() => {
  const other = reference.value?.mask;
  return mask.value?.map((inside, cell) => (other ? (inside + 2 * other[cell]) % 3 : 2 - inside));
});
export const mask = computed(() => selection.value?.mask);

/** Select cells, or with `extend` add them to the selection. */
export function select(name: string, cells: Iterable<number>, extend = false) {
  const before = extend ? selection.value : null;
  const chosen = before?.mask.slice() ?? new Uint8Array(manifest.nCells);
  for (const cell of cells) chosen[cell] = 1;
  const size = chosen.reduce((sum, inside) => sum + inside, 0);
  if (!size) return;
  const joined = before && before.name !== name ? `${before.name} + ${name}` : name;
  selection.value = { name: joined, mask: chosen, size };
  openTab("cells");
}

export function selectGroup(variable: Loaded, group: number, extend: boolean) {
  const cells = [...variable.codes.keys()].filter((cell) => valueAt(variable, cell) === group);
  select(variable.categories?.[group] ?? "", cells, extend);
}

/** Put the selection aside. A name that is taken gets a number, so nothing saved is lost. */
export function save(wanted: string) {
  const current = selection.value;
  if (!current) return;
  const others = saved.value.filter((other) => other.mask !== current.mask);
  let name = wanted;
  for (let n = 2; others.some((other) => other.name === name); n++) name = `${wanted} ${n}`;
  selection.value = { ...current, name };
  saved.value = [...others, selection.value];
}

export function clearSelection() {
  selection.value = null;
}
