/** What is on screen. It lives in the address, so that a link or a reload brings it back. */
import { computed, effect, signal } from "@preact/signals";
import { manifest, type TestedKind } from "../data/manifest";
import { resultsOf } from "../data/results";
import { byId, groupings, idOf, KINDS, variables } from "../data/variables";

export const MAX_PANELS = 4;

export interface Panel {
  x: string;
  y: string;
  color: string;
}

/** The point at the centre, from -1 to 1 on each axis, and the magnification. */
export type Camera = [x: number, y: number, zoom: number];

export interface View {
  tab: string;
  graph: string;
  groupby: string;
  component: string;
  query: string;
  /** A column's key, after `+` or `-` for the direction. Empty for the table's own order. */
  sort: string;
  fold: boolean;
  ranks: boolean;
  panels: Panel[];
  active: number;
  /** By `axesOf`, so that panels with the same axes move together. */
  cameras: Record<string, Camera>;
  cell: number | null;
}

export const axesOf = ({ x, y }: Panel) => JSON.stringify([x, y]);
export const mapAxes = (map: { x: string; y: string }) => ({
  x: idOf("axes", map.x),
  y: idOf("axes", map.y),
});
export const mapOf = ({ x, y }: Panel) =>
  manifest.maps.find((map) => mapAxes(map).x === x && mapAxes(map).y === y);

const TESTED: TestedKind[] = ["signatures", "obs", "proteins"];
const present = [...TESTED, "genes" as const].filter((kind) => manifest.shelves[kind].names.length);

export const tabs = [
  ...present.map((kind) => ({ key: kind as string, label: KINDS[kind].many })),
  ...(manifest.components.axes.length ? [{ key: "components", label: "Components" }] : []),
  { key: "cells", label: "Cells" },
];

/** The strongest result, which the page opens on. */
const opening =
  TESTED.flatMap((kind) => resultsOf(manifest.graphs[0], kind)).find(({ stored }) => stored) ??
  variables.find(({ stored }) => stored);

function initial(): View {
  const color = opening?.id ?? "";
  const other = variables.find(({ id, stored }) => stored && id !== color)?.id ?? color;
  const axes = manifest.maps.length ? mapAxes(manifest.maps[0]) : { x: color, y: other };
  const [typed] = [/cell.?type|annot|label/i, /cluster|leiden|louvain/i].flatMap((pattern) =>
    groupings.filter(({ name }) => pattern.test(name)),
  );
  return {
    tab: tabs[0].key,
    graph: manifest.graphs[0]?.key ?? "",
    groupby: (typed ?? groupings[0])?.name ?? "",
    component: manifest.components.axes[0] ?? "",
    query: "",
    sort: "",
    fold: true,
    ranks: false,
    panels: [{ ...axes, color }],
    active: 0,
    cameras: {},
    cell: null,
  };
}

const defaults = initial();

/** An address may be mistyped, or come from another report: only what fits this one is taken. */
const FITS: { [Key in keyof View]: (value: View[Key]) => boolean } = {
  tab: (tab) => tabs.some(({ key }) => key === tab),
  graph: (graph) => manifest.graphs.some(({ key }) => key === graph),
  groupby: (groupby) => groupings.some(({ name }) => name === groupby),
  component: (component) => manifest.components.axes.includes(component),
  query: () => true,
  sort: () => true,
  fold: (fold) => typeof fold === "boolean",
  ranks: (ranks) => typeof ranks === "boolean",
  panels: (panels) =>
    panels.length > 0 &&
    panels.length <= MAX_PANELS &&
    panels.every(({ x, y, color }) => [x, y, color].every((id) => byId.has(id))),
  active: (active) => Number.isInteger(active) && active >= 0,
  cameras: (cameras) => Object.values(cameras).every((c) => c.every(Number.isFinite) && c[2] > 0),
  cell: (cell) => cell !== null && Number.isInteger(cell) && cell >= 0 && cell < manifest.nCells,
};

function fromAddress(): View {
  const given = new URLSearchParams(location.hash.slice(1));
  const next = { ...defaults };
  function take<Key extends keyof View>(key: Key, text: string) {
    try {
      const value = typeof defaults[key] === "string" ? text : JSON.parse(text);
      if (FITS[key](value)) next[key] = value;
    } catch {
      // A broken entry keeps its default.
    }
  }
  for (const [key, text] of given) if (Object.hasOwn(FITS, key)) take(key as keyof View, text);
  return { ...next, active: Math.min(next.active, next.panels.length - 1) };
}

function toAddress(current: View): string {
  const changed = Object.entries(current)
    .filter(([key, value]) => JSON.stringify(value) !== JSON.stringify(defaults[key as keyof View]))
    .map(([key, value]) => [key, typeof value === "string" ? value : JSON.stringify(value)]);
  return `#${new URLSearchParams(changed)}`;
}

const whole = signal(fromAddress());

/** One signal for each part of the view, so that a part redraws only what reads it. */
export const view = Object.fromEntries(
  Object.keys(defaults).map((key) => [key, computed(() => whole.value[key as keyof View])]),
) as unknown as { [Key in keyof View]: { readonly value: View[Key] } };

export function update(change: Partial<View>) {
  whole.value = { ...whole.value, ...change };
}

export function updatePanel(change: Partial<Panel>, index = view.active.value) {
  const panels = view.panels.value;
  update({ panels: panels.with(index, { ...panels[index], ...change }), active: index });
}

export function openTab(tab: string) {
  if (tab !== view.tab.value) update({ tab, query: "", sort: "" });
}

export const graph = computed(() => manifest.graphs.find(({ key }) => key === view.graph.value));
/** The variable that colours the active panel, and that the details describe. */
export const shown = computed(() => byId.get(view.panels.value[view.active.value].color));
export const results = computed(() => ({
  signatures: resultsOf(graph.value, "signatures"),
  obs: resultsOf(graph.value, "obs"),
  proteins: resultsOf(graph.value, "proteins"),
}));
export const shownResult = computed(() =>
  Object.values(results.value)
    .flat()
    .find(({ id }) => id === shown.value?.id),
);

export function keepInAddress() {
  addEventListener("hashchange", () => {
    whole.value = fromAddress();
  });
  effect(() => {
    const address = toAddress(whole.value);
    // Browsers limit how often the address may change, and a drag changes the view every frame.
    const timer = setTimeout(() => history.replaceState(null, "", address), 120);
    return () => clearTimeout(timer);
  });
}
