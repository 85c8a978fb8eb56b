/** The charts of the details, as options for Observable Plot. */
import * as Plot from "@observablehq/plot";
import { blur, extent, max, min, range } from "d3-array";
import { type Effect, effectsAsTable } from "../data/comparisons";
import { KINDS, type Loaded } from "../data/variables";
import { diverging, groupColor } from "../map/colors";
import type { Drawing } from "../ui/Chart";
import { known, number, percent, probability } from "../ui/format";
import { clipTo, FAINT, widest } from "../ui/text";
import { type Group, MAX_GROUPS, mean, valuesIn } from "./groups";
import type { Member } from "./members";

const BINS = 64;

const marginFor = (names: string[], room: number) => 12 + Math.min(widest(names), room);

/** The frame of a chart with one row for each name, at y = 0, 1, ... from the top. */
function rowFrame(
  names: string[],
  room: number,
  rowHeight: number,
  marginBottom = 36,
): Plot.PlotOptions {
  return {
    height: names.length * rowHeight + marginBottom + 4,
    marginTop: 4,
    marginRight: 14,
    marginBottom,
    marginLeft: marginFor(names, room),
    y: {
      domain: [names.length - 0.5, -0.5],
      ticks: range(names.length),
      tickFormat: (row: number) => clipTo(names[row], room),
      tickSize: 0,
      label: null,
    },
  };
}

/** A note on each row, in the right margin. */
const asides = (texts: string[]) =>
  Plot.text(texts, {
    y: (_, i) => i,
    frameAnchor: "right",
    textAnchor: "start",
    dx: 8,
    fill: FAINT,
    fontSize: 10,
  });

const xAxis = (label: string): Plot.ScaleOptions => ({
  label,
  labelAnchor: "center",
  labelArrow: "none",
  grid: true,
  ticks: 4,
});

/** A violin for each group, highest first, with its quartiles. */
export function violins(variable: Loaded, groups: Group[]): Drawing {
  const rows = groups
    .map((group) => ({ ...group, values: valuesIn(variable, group).sort() }))
    .filter(({ values }) => values.length)
    .map((row) => {
      const at = (share: number) => row.values[Math.round(share * (row.values.length - 1))];
      const [low, q1, median, q3, high] = [0.005, 0.25, 0.5, 0.75, 0.995].map(at);
      const detected = row.values.reduce((n, value) => n + +(value !== 0), 0) / row.values.length;
      return { ...row, low, q1, median, q3, high, detected, mean: mean(row.values) };
    })
    .sort((a, b) => b.median - a.median || b.mean - a.mean);
  const isGene = variable.kind === "genes";
  const middle = [min(rows, (row) => row.low) ?? 0, max(rows, (row) => row.high) ?? 0];
  // A rare gene is zero up to its last percentile, so there its few cells set the scale.
  const ends = extent(rows.flatMap(({ values }) => [values[0], values[values.length - 1]]));
  const [from = 0, to = 0] = middle[0] < middle[1] ? middle : ends;
  const step = (to - from) / (BINS - 1) || 1 / BINS;
  const binOf = (value: number) => Math.round((value - from) / step);

  const outlines = rows.flatMap(({ values, low, high, index }, y) => {
    if (low === high) return [];
    const counts = new Float64Array(BINS);
    for (const value of values) if (value >= low && value <= high) counts[binOf(value)]++;
    blur(counts, 1.2);
    const peak = max(counts) ?? 1;
    return range(Math.max(0, binOf(low) - 1), Math.min(BINS, binOf(high) + 2)).map((bin) => {
      const half = (0.46 * counts[bin]) / peak;
      return { x: from + bin * step, y1: y - half, y2: y + half, z: y, fill: groupColor(index) };
    });
  });
  const y = (_: unknown, i: number) => i;
  const title = (row: (typeof rows)[0]) =>
    `${row.name}: median ${number(row.median)}, mean ${number(row.mean)}`;
  const names = rows.map(({ name }) => name);
  const seen = rows.map(({ detected }) =>
    detected ? (detected < 0.01 ? "<1%" : percent(detected)) : "not detected",
  );
  return {
    options: (room) => ({
      ...rowFrame(names, room, names.length > 8 ? 19 : 26),
      ...(isGene && { marginRight: 8 + widest(seen) }),
      x: { ...xAxis(KINDS[variable.kind].unit), domain: [from - step, from + BINS * step] },
      marks: [
        Plot.areaY(outlines, { x: "x", y1: "y1", y2: "y2", z: "z", fill: "fill", opacity: 0.8 }),
        Plot.ruleY(rows, { y, x1: "q1", x2: "q3", strokeWidth: 2 }),
        Plot.dot(rows, { y, x: "median", r: 2.8, fill: "white", stroke: "currentColor", title }),
        isGene ? asides(seen) : null,
      ],
    }),
    table: [
      ["group", "n_cells", "mean", "q1", "median", "q3", ...(isGene ? ["detected"] : [])],
      ...rows.map((row) => [
        row.name,
        row.values.length,
        row.mean,
        row.q1,
        row.median,
        row.q3,
        ...(isGene ? [row.detected] : []),
      ]),
    ],
  };
}

/** What share of each group falls in each category of the variable. */
export function shares(variable: Loaded, groups: Group[], asCounts: boolean): Drawing {
  const categories = variable.categories ?? [];
  const parts = groups.flatMap((group, y) => {
    const values = valuesIn(variable, group);
    const counts = new Uint32Array(categories.length);
    for (const value of values) counts[value]++;
    let end = 0;
    return categories.flatMap((category, i) => {
      const share = counts[i] / values.length;
      const x1 = end;
      end += asCounts ? counts[i] : share;
      const title = `${category}: ${percent(share)} of ${group.name}`;
      const row = [group.name, category, counts[i], share];
      return counts[i]
        ? { x1, x2: end, y1: y - 0.4, y2: y + 0.4, fill: groupColor(i), title, row }
        : [];
    });
  });
  const channels = { x1: "x1", x2: "x2", y1: "y1", y2: "y2", fill: "fill", title: "title" };
  const names = groups.map(({ name }) => name);
  return {
    options: (room) => ({
      ...rowFrame(names, room, 19),
      x: asCounts ? xAxis("Cells") : { ...xAxis("Share of cells"), tickFormat: percent },
      marks: [Plot.rect(parts, channels)],
    }),
    keys: asCounts
      ? undefined
      : categories.slice(0, MAX_GROUPS).map((name, i) => [name, groupColor(i)]),
    table: [["group", variable.name, "n_cells", "share"], ...parts.map(({ row }) => row)],
  };
}

/** Each gene's mean in each group, less its mean over the groups: large changes look large. */
export function geneHeat(genes: Loaded[], groups: Group[]): Drawing {
  const means = genes.map((gene) => groups.map((group) => mean(valuesIn(gene, group))));
  const tiles = means.flatMap((row, y) => {
    const centre = mean(row.filter(known));
    return row.map((value, x) => ({
      x1: x - 0.5,
      x2: x + 0.5,
      y1: y - 0.5,
      y2: y + 0.5,
      change: value - centre,
      title: `${genes[y].name} in ${groups[x].name}: mean ${number(value)}`,
    }));
  });
  const names = groups.map(({ name }) => name);
  const channels = { x1: "x1", x2: "x2", y1: "y1", y2: "y2", fill: "change", title: "title" };
  // The scale is never so narrow that noise would fill it.
  const most = Math.max(1, max(tiles, ({ change }) => Math.abs(change)) ?? 0);
  return {
    options: (room) => ({
      ...rowFrame(
        genes.map(({ name }) => name),
        room,
        15,
        marginFor(names, room),
      ),
      x: {
        domain: [-0.5, names.length - 0.5],
        ticks: range(names.length),
        tickFormat: (column: number) => clipTo(names[column], room),
        tickRotate: -90,
        tickSize: 0,
        label: null,
      },
      color: {
        type: "linear",
        domain: [-most, most],
        interpolate: (t: number) => diverging(2 * t - 1),
      },
      marks: [Plot.rect(tiles, { ...channels, inset: 0.5 })],
    }),
    ramp: "Mean log expression, less the gene’s average",
    table: [["gene", ...names], ...means.map((row, i) => [genes[i].name, ...row])],
  };
}

export function geneBars(genes: Member[], measure: "importance" | "weight"): Drawing {
  const names = genes.map(({ name, sign }) => (sign < 0 ? `${name} (down)` : name));
  const bars = () =>
    Plot.rect(genes, {
      x1: 0,
      x2: measure,
      y1: (_, i) => i - 0.38,
      y2: (_, i) => i + 0.38,
      fill: ({ sign }) => diverging(0.75 * sign),
    });
  const label = { importance: "Importance", weight: "Weight" }[measure];
  return {
    options: (room) => ({ ...rowFrame(names, room, 15), x: xAxis(label), marks: [bars()] }),
    table: [
      ["gene", "sign", measure],
      ...genes.map((gene) => [gene.name, gene.sign, gene[measure]]),
    ],
  };
}

/** Each group's change between conditions, with its confidence interval and its samples. */
export function effectLines(rows: Effect[], label: string): Drawing {
  const single = new Set(rows.map(({ condition }) => condition)).size === 1;
  const names = rows.map((row) => (single ? row.group : `${row.condition}: ${row.group}`));
  const placed = rows.map((row, y) => ({ ...row, y }));
  const tested = placed.filter(({ effect }) => known(effect));
  const untested = placed.filter(({ effect }) => !known(effect));
  const samples = rows.map((row) => `n ${row.n_condition}, ${row.n_reference}`);
  const marks = () => [
    Plot.ruleX([0], { strokeOpacity: 0.5 }),
    Plot.ruleY(tested, { y: "y", x1: "ci_low", x2: "ci_high", strokeWidth: 1.5 }),
    Plot.dot(tested, {
      y: "y",
      x: "effect",
      r: 3.5,
      stroke: "currentColor",
      fill: ({ hit }) => (hit ? "currentColor" : "white"),
      title: (row) => `${number(row.effect)}, FDR ${probability(row.fdr)}`,
    }),
    Plot.text(untested, { y: "y", text: () => "not tested", title: "reason", fill: FAINT }),
    asides(samples),
  ];
  return {
    options: (room) => ({
      ...rowFrame(names, room, 19),
      marginRight: 8 + widest(samples),
      x: xAxis(label),
      marks: marks(),
    }),
    table: effectsAsTable(rows),
  };
}
