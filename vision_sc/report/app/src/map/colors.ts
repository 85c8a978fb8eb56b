/** Colour scales, all chosen to be told apart with the common kinds of colour blindness. */
import { interpolateRdBu, interpolateViridis } from "d3-scale-chromatic";
import { MISSING } from "../data/codec";
import { isUndetected, KINDS, type Loaded } from "../data/variables";
import { number } from "../ui/format";

/** The schemes of Okabe and Ito, and of Paul Tol. The map also names groups where they lie. */
const GROUPS = (
  "#0072b2 #e69f00 #009e73 #cc79a7 #56b4e9 #d55e00 #332288 #ddcc77 #882255 #44aa99 " +
  "#999933 #aa4499 #117733 #ee8866 #99ddff #663333 #bbcc33 #ffaabb #555555 #f0e442"
).split(" ");
const RAMP = Array.from({ length: 128 }, (_, i) => interpolateViridis(i / 127));

export const NO_VALUE = "#d5d9de";
/** The rims of a selection's cells, and of its reference's. */
export const SIDE_COLORS = ["#e8590c", "#1c2733"];
export const groupColor = (group: number) => GROUPS[group % GROUPS.length];
/** Blue at -1, white at 0 and red at 1. */
export const diverging = (value: number) => interpolateRdBu(0.5 - 0.45 * value);
export const gradient = (colors: string[]) => `linear-gradient(to right, ${colors.join()})`;

export interface Coloring {
  variable: Loaded;
  /** Each cell's index in `palette`, whose last colour is for cells without a value. */
  indices: Uint8Array;
  palette: string[];
  /** What that last colour means, if any cell has it. */
  blank?: string;
  /** For a numeric variable. */
  ramp?: { label: string; colors: string[]; low: string; high: string };
}

export function colorBy(variable: Loaded, ranks: boolean): Coloring {
  const { codes, levels, categories, kind } = variable;
  if (isUndetected(variable)) {
    return {
      variable,
      indices: new Uint8Array(codes.length),
      palette: [NO_VALUE],
      blank: "not detected",
    };
  }
  const colors = categories ? GROUPS : RAMP;
  let byCode: Float32Array;
  let ramp: Coloring["ramp"];
  if (categories) byCode = levels.map((group) => group % GROUPS.length);
  else {
    const counts = countCodes(variable);
    const scale = ranks ? rankScale(counts) : valueScale(levels, counts);
    byCode = scale.shares.map((share) => Math.round(share * (RAMP.length - 1)));
    ramp = { ...scale, colors, label: ranks ? "Rank" : KINDS[kind].unit };
  }
  const indices = new Uint8Array(codes.length);
  for (let cell = 0; cell < codes.length; cell++) {
    indices[cell] = codes[cell] === MISSING ? colors.length : byCode[codes[cell]];
  }
  const blank = codes.includes(MISSING) ? "no value" : undefined;
  return { variable, indices, palette: [...colors, NO_VALUE], blank, ramp };
}

/** From the 1st to the 99th percentile, so that a few outliers do not wash out the rest. */
function valueScale(levels: Float32Array, counts: Uint32Array) {
  const [least, first, last, most] = quantiles(levels, counts, [0, 0.01, 0.99, 1]);
  const [low, high] = first < last ? [first, last] : [least, most];
  return {
    shares: levels.map((value) => Math.max(0, Math.min(1, (value - low) / (high - low || 1)))),
    low: (low > least ? "≤ " : "") + number(low),
    high: (high < most ? "≥ " : "") + number(high),
  };
}

/** Each code's share of cells with a lower value, so that a gene's many zeros stay darkest. */
function rankScale(counts: Uint32Array) {
  let [below, top] = [0, 1];
  const lower = Float32Array.from(counts, (count) => {
    if (count && below) top = below;
    below += count;
    return below - count;
  });
  return { shares: lower.map((n) => Math.min(1, n / top)), low: "lowest", high: "highest" };
}

/** The number of cells with each code. */
function countCodes({ codes, levels }: Loaded): Uint32Array {
  const counts = new Uint32Array(levels.length);
  for (const code of codes) if (code !== MISSING) counts[code]++;
  return counts;
}

/** The values below which the given shares of the counted cells lie. */
function quantiles(levels: Float32Array, counts: Uint32Array, shares: number[]): number[] {
  const total = counts.reduce((sum, count) => sum + count, 0);
  return shares.map((share) => {
    let seen = 0;
    const wanted = Math.max(1, Math.ceil(share * total));
    const code = counts.findIndex((count) => {
      seen += count;
      return seen >= wanted;
    });
    return levels[code] ?? Number.NaN;
  });
}
