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
import { remember } from "./remember";
import { byName } from "./search";
import { byId, grouping, idOf, ofKind, type Variable } from "./variables";

/** The signatures that were not scored. */
export const unused = rowsOf<{ name: string; reason: string }>(manifest.unused);

export interface Result extends Variable {
  hit?: boolean;
  concordance?: number | null;
  c_prime?: number | null;
  cramers_v?: number | null;
  pval?: number | null;
  fdr?: number | null;
  zscore?: number | null;
  n_genes?: number | null;
  reason?: string | null;
  program?: string | null;
  module?: string | null;
  /** Whether it runs against its program, or else against the lead of its module. */
  opposite?: boolean | null;
  flags?: string | null;
}

/** Every variable of a kind, hits first, with its test on the graph if there is one. */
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

/** The program or module that a signature folds under. */
export const familyOf = ({ program, module }: Result) => program || module || null;

/** A signature that shares genes with a program. */
export type Enriched = Variable & Record<"sign" | "overlap" | "fold" | "fdr", number>;

/** The clearest patterns come first. */
export const programs = ofKind("programs")
  .map((variable) => {
    const row = manifest.programs.rows[variable.index];
    const enriched = rowsOf<Enriched>(row.enriched).map((one) => ({
      ...byId.get(idOf("signatures", one.name)),
      ...one,
    }));
    return { ...variable, ...row, enriched };
  })
  .sort((a, b) => b.c_prime - a.c_prime);
export type Program = (typeof programs)[number];

export interface Facts {
  description?: string;
  source?: string;
  n_genes?: number;
  n_matched?: number;
  /** The members that count towards the score: their indices among the genes, and their signs. */
  genes: number[];
  signs: number[];
  weights: number[] | null;
  importance: (number | null)[] | null;
  /** By the key of the graph. */
  audits: Record<string, Record<string, Cell> | undefined>;
}

export const memberAt = ({ signs, weights, importance }: Facts, at: number) => ({
  sign: signs[at],
  weight: weights?.[at] ?? Number.NaN,
  importance: importance?.[at] ?? Number.NaN,
});

export async function factsOf({ kind, index }: Variable): Promise<Facts | null> {
  if (kind !== "signatures" && kind !== "programs") return null;
  const [chunk, place] = locate(manifest.facts[kind], index);
  return (await chunkJson<Facts[]>(chunk))[place];
}

/** The programs and signatures whose scores count a gene. */
export async function setsHolding(gene: Variable) {
  const parts = (["programs", "signatures"] as const).map(async (kind) => {
    const facts = (
      await Promise.all(chunksOf(manifest.facts[kind]).map(chunkJson<Facts[]>))
    ).flat();
    return ofKind(kind).flatMap((set) => {
      const at = facts[set.index].genes.indexOf(gene.index);
      return at < 0 ? [] : { ...set, ...memberAt(facts[set.index], at) };
    });
  });
  return (await Promise.all(parts)).flat();
}

/** Every gene: those that were tested from the strongest pattern on, and then the rest by name. */
export const geneResults = remember(1, async (): Promise<Result[]> => {
  const genes = ofKind("genes");
  const table = manifest.geneTests === null ? {} : await chunkJson<Frame>(manifest.geneTests);
  const tested = rowsOf<{ place: number }>(table).map((row) => ({ ...genes[row.place], ...row }));
  const taken = new Set(tested.map(({ index }) => index));
  const rest = genes.filter(({ index }) => !taken.has(index));
  return [...tested, ...rest.sort((a, b) => byName.compare(a.name, b.name))];
});

const MEASURES = ["auroc", "fdr", "fdr_random", "cramers_v", "hit"] as const;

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
