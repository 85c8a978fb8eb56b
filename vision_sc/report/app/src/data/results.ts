/** The results of the analysis, as rows. */
import { chunkBytes, chunkJson } from "./chunks";
import {
  type Cell,
  chunksOf,
  type Frame,
  type Graph,
  locate,
  manifest,
  rowsOf,
  type TestedKind,
} from "./manifest";
import { grouping, ofKind, type Variable } from "./variables";

export const SIGNIFICANT = 0.05;

export interface Result extends Variable {
  c_prime?: number | null;
  cramers_v?: number | null;
  pval?: number | null;
  fdr?: number | null;
  zscore?: number | null;
  n_genes?: number | null;
  reason?: string | null;
  module?: string | null;
  flags?: string | null;
}

/** Every variable of a kind, strongest first, with its test on the graph if there is one. */
export function resultsOf(graph: Graph | undefined, kind: TestedKind): Result[] {
  const rest = new Map(ofKind(kind).map((variable) => [variable.name, variable]));
  const tested = rowsOf<Result>(graph?.tables[kind]).map((row) => {
    const result = { ...rest.get(row.name), ...row };
    rest.delete(row.name);
    return result;
  });
  return [...tested, ...rest.values()];
}

export const strength = (result: Result) => result.c_prime ?? result.cramers_v ?? null;

export interface Facts {
  description: string;
  source: string;
  n_genes: number;
  n_matched: number;
  /** The members that count towards the score: their indices among the genes, and their signs. */
  genes: number[];
  signs: number[];
  importance: (number | null)[] | null;
  /** By the key of the graph. */
  audits: Record<string, Record<string, Cell> | undefined>;
  /** One table for each of `manifest.comparisons`. */
  comparisons: Frame[];
}

export async function factsOf(signature: Variable): Promise<Facts> {
  const [chunk, place] = locate(manifest.facts, signature.index);
  return (await chunkJson<Facts[]>(chunk))[place];
}

export async function signaturesHolding(gene: Variable) {
  const facts = (await Promise.all(chunksOf(manifest.facts).map(chunkJson<Facts[]>))).flat();
  return ofKind("signatures").flatMap((signature) => {
    const { genes, signs, importance } = facts[signature.index];
    const at = genes.indexOf(gene.index);
    return at < 0 ? [] : { ...signature, sign: signs[at], importance: importance?.[at] ?? null };
  });
}

const MEASURES = ["auroc", "fdr", "fdr_random", "cramers_v"] as const;

export interface Differential {
  groups: string[];
  /** NaN where there was no such test. */
  at(measure: (typeof MEASURES)[number], variable: Variable, group: number): number;
}

export async function differential(groupby: string, kind: TestedKind) {
  const entry = manifest.differential.find((d) => d.groupby === groupby && d.kind === kind);
  if (!entry) return null;
  const groups = grouping(groupby)?.categories ?? [];
  const numbers = new Float32Array(await chunkBytes(entry.chunk));
  const at: Differential["at"] = (measure, { index }, group) =>
    numbers[(index * groups.length + group) * MEASURES.length + MEASURES.indexOf(measure)];
  return { groups, at };
}

/** Each variable's correlation with one latent component. */
export async function correlations(component: number) {
  const { axes, chunks } = manifest.components;
  const parts = Object.entries(chunks).map(async ([kind, chunk]) => {
    const numbers = new Float32Array(await chunkBytes(chunk));
    return ofKind(kind as TestedKind)
      .map((variable) => ({ ...variable, r: numbers[variable.index * axes.length + component] }))
      .filter(({ r }) => !Number.isNaN(r));
  });
  return (await Promise.all(parts)).flat().sort((a, b) => Math.abs(b.r) - Math.abs(a.r));
}
