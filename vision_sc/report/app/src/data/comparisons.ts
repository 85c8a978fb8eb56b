/** The comparisons between conditions, as the rows of `vs.get.compare`. */
import { chunkBytes } from "./chunks";
import { type Comparison, manifest, type TestedKind } from "./manifest";
import type { Variable } from "./variables";

type Measure =
  | "effect"
  | "ci_low"
  | "ci_high"
  | "effect_std"
  | "pval"
  | "fdr"
  | "pval_random"
  | "fdr_random"
  | "n_condition"
  | "n_reference"
  | "n_pairs";

/** One variable's change in one group. Measures are NaN where there was no such test. */
export type Effect = Record<
  "name" | "group" | "condition" | "reference" | "method" | "reason",
  string
> &
  Record<Measure, number> & { hit: boolean };

/** A function that gives a variable's effects, one for each contrast; or null if there are none. */
export async function effectsOf(comparison: Comparison, kind: string) {
  const { chunks, contrasts, measures, texts, reference } = comparison;
  const chunk = chunks[kind as TestedKind];
  if (chunk === undefined) return null;
  const numbers = new Float32Array(await chunkBytes(chunk));
  return ({ name, index }: Variable): Effect[] =>
    contrasts.flatMap((contrast, i) => {
      const start = (index * contrasts.length + i) * measures.length;
      const row = Object.fromEntries(measures.map((measure, j) => [measure, numbers[start + j]]));
      if (Number.isNaN(row.hit)) return [];
      return {
        name,
        ...contrast,
        reference,
        ...row,
        hit: !!row.hit,
        method: texts[row.method],
        reason: texts[row.reason],
      } as Effect;
    });
}

/** A variable's effects in each comparison that has it. */
export async function comparedIn(variable: Variable) {
  const all = manifest.comparisons.map(async (comparison) => ({
    comparison,
    effects: (await effectsOf(comparison, variable.kind))?.(variable) ?? [],
  }));
  return (await Promise.all(all)).filter(({ effects }) => effects.length);
}

export const conditionsOf = ({ contrasts }: Comparison) => [
  ...new Set(contrasts.map((c) => c.condition)),
];

/** Both sides by name: "stim vs ctrl". */
export const sidesOf = (comparison: Comparison) =>
  comparison.slope
    ? `per unit of ${comparison.condition}`
    : `${conditionsOf(comparison).join(", ")} vs ${comparison.reference}`;

export const effectsAsTable = (effects: Effect[]) => [
  Object.keys(effects[0] ?? {}),
  ...effects.map((effect) => Object.values(effect)),
];
