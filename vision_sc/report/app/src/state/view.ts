/** What is on screen. It lives in the address, so that a link or a reload brings it back. */
import { computed, signal } from "@preact/signals";
import { type Kind, manifest, type TestedKind } from "../data/manifest";
import { programs, type Result, resultsOf } from "../data/results";
import { byId, groupings, idOf, KINDS, type Variable, variables } from "../data/variables";

export const MAX_PANELS = 4;

export interface Panel {
  x: string;
  y: string;
  color: string;
  /** What the details describe, if not the colour: the signature whose genes are being viewed. */
  about?: string;
  /** Whether the panel belongs to the open tab, and closes with it. */
  passing?: boolean;
}

/** The point at the centre, from -1 to 1 on each axis, and the magnification. */
export type Camera = [x: number, y: number, zoom: number];

export interface View {
  tab: string;
  graph: string;
  groupby: string;
  component: string;
  /** An index into the comparisons, and the kind of variable that their table lists. */
  comparison: number;
  compared: string;
  query: string;
  /** A column's key, after `+` or `-` for the direction. Empty for the table's own order. */
  sort: string;
  fold: boolean;
  ranks: boolean;
  /** Whether a map in the colours of a number names the groups of `groupby`. */
  labels: boolean;
  panels: Panel[];
  active: number;
  /** By `axesOf`, so that panels with the same axes move together. */
  cameras: Record<string, Camera>;
  cell: number | null;
}

export const axesOf = ({ x, y }: Pick<Panel, "x" | "y">) => JSON.stringify([x, y]);
export const mapAxes = (map: { x: string; y: string }) => ({
  x: idOf("axes", map.x),
  y: idOf("axes", map.y),
});
export const mapOf = ({ x, y }: Pick<Panel, "x" | "y">) =>
  manifest.maps.find((map) => mapAxes(map).x === x && mapAxes(map).y === y);

/** The map that draws a graph, or else the first. */
const mapFor = (key: string) =>
  manifest.maps.find(({ graphs }) => graphs.includes(key)) ?? manifest.maps.at(0);

const TESTED: TestedKind[] = ["programs", "signatures", "external", "obs", "proteins"];
const shelfTab = (kind: Kind) =>
  manifest.shelves[kind].names.length ? [{ key: kind as string, label: KINDS[kind].many }] : [];

export const tabs = [
  ...(["programs", "signatures", "external"] as const).flatMap(shelfTab),
  ...(manifest.comparisons.length ? [{ key: "comparisons", label: "Comparisons" }] : []),
  ...(["obs", "proteins", "genes"] as const).flatMap(shelfTab),
  ...(manifest.components.axes.length ? [{ key: "components", label: "Components" }] : []),
  { key: "cells", label: "Cells" },
];

/** The strongest result, which the page opens on. */
const opening =
  programs.at(0) ??
  TESTED.flatMap((kind) => resultsOf(manifest.graphs[0], kind)).find(({ stored }) => stored) ??
  variables.find(({ stored }) => stored);

function initial(): View {
  const color = opening?.id ?? "";
  const other = variables.find(({ id, stored }) => stored && id !== color)?.id ?? color;
  const map = mapFor(manifest.graphs[0]?.key ?? manifest.programs.graph);
  const axes = map ? mapAxes(map) : { x: color, y: other };
  const [typed] = [/cell.?type|annot|label/i, /cluster|leiden|louvain/i].flatMap((pattern) =>
    groupings.filter(({ name }) => pattern.test(name)),
  );
  return {
    tab: tabs[0].key,
    graph: manifest.graphs[0]?.key ?? "",
    groupby: (typed ?? groupings[0])?.name ?? "",
    component: manifest.components.axes[0] ?? "",
    comparison: 0,
    compared: "",
    query: "",
    sort: "",
    fold: true,
    ranks: false,
    labels: !!typed && map?.guide === null,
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
  comparison: (index) => Number.isInteger(index) && index in manifest.comparisons,
  compared: () => true,
  query: () => true,
  sort: () => true,
  fold: (fold) => typeof fold === "boolean",
  ranks: (ranks) => typeof ranks === "boolean",
  labels: (labels) => typeof labels === "boolean",
  panels: (panels) =>
    panels.length > 0 &&
    panels.length <= MAX_PANELS + 1 &&
    panels.every(({ x, y, color, about = color }) =>
      [x, y, color, about].every((id) => byId.has(id)),
    ),
  active: (active) => Number.isInteger(active) && active >= 0,
  cameras: (cameras) => Object.values(cameras).every((c) => c.every(Number.isFinite) && c[2] > 0),
  cell: (cell) => cell !== null && Number.isInteger(cell) && cell >= 0 && cell < manifest.nCells,
};

export function fromAddress(): View {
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

export function toAddress(current: View): string {
  const changed = Object.entries(current)
    .filter(([key, value]) => JSON.stringify(value) !== JSON.stringify(defaults[key as keyof View]))
    .map(([key, value]) => [key, typeof value === "string" ? value : JSON.stringify(value)]);
  return `#${new URLSearchParams(changed)}`;
}

export const whole = signal(fromAddress());

/** One signal for each part of the view, so that a part redraws only what reads it. */
export const view = Object.fromEntries(
  Object.keys(defaults).map((key) => [key, computed(() => whole.value[key as keyof View])]),
) as unknown as { [Key in keyof View]: { readonly value: View[Key] } };

export function update(change: Partial<View>) {
  whole.value = { ...whole.value, ...change };
}

export function updatePanel(change: Partial<Panel>, index = view.active.value) {
  const changed = (panel: Panel) => ({
    ...panel,
    ...(change.color && { about: undefined }),
    ...change,
  });
  const panels = view.panels.value.map((panel, i) => (i === index ? changed(panel) : panel));
  update({ panels, active: index });
}

export function closePanel(index: number) {
  const active = view.active.value;
  const panels = view.panels.value.filter((_, i) => i !== index);
  update({ panels, active: Math.max(0, active - +(active >= index)) });
}

/** Show a plot beside the maps, until another tab is opened. */
export function showInPassing(panel: Panel) {
  const others = view.panels.value.filter(({ passing }) => !passing);
  update({ panels: [...others, { ...panel, passing: true }], active: others.length });
}

export function moveCamera(axes: string, camera: Camera) {
  update({ cameras: { ...view.cameras.value, [axes]: camera } });
}

export function openTab(tab: string) {
  if (tab === view.tab.value) return;
  const passing = view.panels.value.findIndex(({ passing }) => passing);
  // A lasso in that very panel opens the tab of cells, and must not take the panel away.
  if (passing > 0 && tab !== "cells") closePanel(passing);
  update({ tab, query: "", sort: "" });
}

/** Show the tests on another graph, and the map that goes with it. */
export function chooseGraph(key: string) {
  const map = mapFor(key);
  update({ graph: key });
  if (map) updatePanel(mapAxes(map));
}

export const graph = computed(() => manifest.graphs.find(({ key }) => key === view.graph.value));
const activePanel = computed(() => view.panels.value[view.active.value]);
/** The variable that colours the active panel. */
export const shown = computed(() => byId.get(activePanel.value.color));
/** The variable that the details describe. */
export const subject = computed(() => byId.get(activePanel.value.about ?? activePanel.value.color));
export const results = computed(() => ({
  programs: programs as Result[],
  signatures: resultsOf(graph.value, "signatures"),
  obs: resultsOf(graph.value, "obs"),
  external: resultsOf(graph.value, "external"),
  proteins: resultsOf(graph.value, "proteins"),
}));
export const resultOf = ({ id, kind }: Variable) =>
  results.value[kind as TestedKind]?.find((result) => result.id === id);
