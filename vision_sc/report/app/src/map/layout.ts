/** Where the cells lie, for any two variables. */
import { extent, greatest, sum } from "d3-array";
import { chunkJson } from "../data/chunks";
import { remember } from "../data/remember";
import { type Loaded, load, valueAt } from "../data/variables";
import { mapOf } from "../state/view";
import type { Viewport } from "./viewport";

export interface Axis {
  variable: Loaded;
  /** The values at -1 and 1. */
  domain: [number, number];
  /** Each cell's position from -1 to 1, or NaN. */
  positions: Float32Array;
}

export type Point = [x: number, y: number];
export type Label = [x: number, y: number, text: string];

/** Two corners: the ends of a line, or the top left and bottom right of a rectangle. */
type Corners = [x0: number, y0: number, x1: number, y1: number];

/** What `report/_maps.py` puts with the cells, in the units of the axes. */
interface Guide {
  segments: Corners[];
  labels: Label[];
  /** The cells in the order of the leaves, and the stretch of them below each segment. */
  tree?: { leaves: number[]; clades: [start: number, end: number][] };
  slides: { name: string; box: Corners; image?: { url: string; box: Corners } }[];
}

const NO_GUIDE: Guide = { segments: [], labels: [], slides: [] };

export interface Layout {
  x: Axis;
  y: Axis;
  /** Width over height, or null to fill the panel. */
  aspect: number | null;
  /** Whether the axes need ticks: those of an embedding mean nothing. */
  ticks: boolean;
  guide: Guide;
  tissue: { picture: HTMLImageElement; box: Corners }[];
  /** The cells that have a place, in the order they are drawn. */
  order: Uint32Array;
}

/** A fixed, scattered number from 0 to 1 for each cell. */
function noise(cell: number, seed: number): number {
  const mixed = Math.imul(cell + seed, 0x9e3779b1);
  const again = Math.imul(mixed ^ (mixed >>> 15), 0x85ebca6b);
  return ((again ^ (again >>> 13)) >>> 0) / 2 ** 32;
}

export const toUnit = ({ domain: [low, high] }: Pick<Axis, "domain">, value: number) =>
  (2 * (value - low)) / (high - low) - 1;

export const toPixel = (port: Viewport, layout: Layout, x: number, y: number): [number, number] => [
  port.x(toUnit(layout.x, x)),
  port.y(toUnit(layout.y, y)),
];

function axisOf(variable: Loaded, extra: number[], seed: number): Axis {
  const { categories, codes } = variable;
  const positions = new Float32Array(codes.length);
  for (let cell = 0; cell < codes.length; cell++) {
    positions[cell] = valueAt(variable, cell) + (categories ? 0.7 * (noise(cell, seed) - 0.5) : 0);
  }
  const ends = categories ? [-0.5, categories.length - 0.5] : extent(positions);
  const [low = 0, high = 0] = extent([...ends, ...extent(extra)] as number[]);
  const domain: Axis["domain"] = low < high ? [low, high] : [low - 1, low + 1];
  return { variable, domain, positions: positions.map((value) => toUnit({ domain }, value)) };
}

/** Rows are often sorted by batch, so the cells are shuffled: no batch then covers another. */
function drawingOrder(x: Float32Array, y: Float32Array): Uint32Array {
  const order = new Uint32Array(x.length)
    .map((_, cell) => cell)
    .filter((cell) => !Number.isNaN(x[cell] + y[cell]));
  for (let i = order.length - 1; i > 0; i--) {
    const j = Math.floor(noise(i, 7) * (i + 1));
    [order[i], order[j]] = [order[j], order[i]];
  }
  return order;
}

async function pictureOf({ url, box }: { url: string; box: Corners }) {
  const picture = Object.assign(new Image(), { src: url });
  await picture.decode();
  return { picture, box };
}

/** `axes` is what `axesOf` gives. */
export const layoutOf = remember(6, async (axes: string): Promise<Layout> => {
  const [xId, yId] = JSON.parse(axes);
  const map = mapOf({ x: xId, y: yId });
  const [xs, ys, given] = await Promise.all([
    load(xId),
    load(yId),
    map?.guide == null ? {} : chunkJson<Partial<Guide>>(map.guide),
  ]);
  const guide = { ...NO_GUIDE, ...given };
  const tissue = await Promise.all(
    guide.slides.flatMap(({ image }) => (image ? pictureOf(image) : [])),
  );
  const corners = [...guide.segments, ...guide.slides.map(({ box }) => box)];
  const reach = (i: 0 | 1) => corners.flatMap((pair) => [pair[i], pair[i + 2]]);
  const [x, y] = [axisOf(xs, reach(0), 1), axisOf(ys, reach(1), 1e8)];
  const span = ({ domain }: Axis) => domain[1] - domain[0];
  const aspect = map?.equal ? span(x) / span(y) : null;
  return {
    x,
    y,
    aspect,
    ticks: !map,
    guide,
    tissue,
    order: drawingOrder(x.positions, y.positions),
  };
});

const placed = new WeakMap<Layout, Map<string, Label[]>>();

/** Each group's name where its cells lie densest, from -1 to 1, largest group first. */
export function groupLabels(layout: Layout, variable: Loaded): Label[] {
  const known = placed.get(layout) ?? new Map<string, Label[]>();
  const labels =
    known.get(variable.id) ?? (variable.categories ? placeLabels(layout, variable) : []);
  placed.set(layout, known.set(variable.id, labels));
  return labels;
}

function placeLabels({ x, y, order }: Layout, variable: Loaded): Label[] {
  const names = variable.categories ?? [];
  const members = names.map((): Point[] => []);
  for (const cell of order.subarray(0, 20_000)) {
    members[valueAt(variable, cell)]?.push([x.positions[cell], y.positions[cell]]);
  }
  return names
    .map((name, group) => ({ name, points: members[group] }))
    .filter(({ points }) => points.length)
    .sort((a, b) => b.points.length - a.points.length)
    .flatMap(({ name, points }) => islands(points.slice(0, 150)).map((at): Label => [...at, name]));
}

/** The densest point, and that of a second island: conditions often split a cell type in two. */
function islands(points: Point[]): Point[] {
  const apart = ([a, b]: Point, [c, d]: Point) => Math.hypot(a - c, b - d);
  const density = (at: Point) => sum(points, (other) => Math.exp(-(apart(at, other) ** 2) / 0.03));
  const first = greatest(points, density) as Point;
  const second = greatest(
    points.filter((point) => apart(point, first) > 0.5),
    density,
  );
  return second && density(second) > Math.max(3, density(first) / 2) ? [first, second] : [first];
}
