/** What the statistics mean, wherever they are named. */
import type { Comparison } from "../data/manifest";

export const HELP = {
  program:
    "A program is a set of genes that rise and fall together. Its small map is yellow where they are high.",
  concordance:
    "Concordance is near 1 when a signature’s genes are high in the same places, and near 0 when each goes its own way.",
  cPrime:
    "C′ is near 1 when neighbouring cells have similar values, and near 0 when the values lie at random.",
  cramersV:
    "For groups, Cramér’s V stands in for C′: 1 when neighbours always share a group, 0 when groups mix freely.",
  fdr: "FDR is the false discovery rate: the share of results this strong that are expected to be chance. A hit has an FDR below 0.05.",
  auroc:
    "AUROC is the chance that a cell of the group has a higher value than a cell outside it. At 0.5 they do not differ.",
  importance: "Importance is how closely a gene’s expression follows the signature’s score.",
  weight: "Weight is how much a gene counts towards the score.",
};

export function design({ sample, within, covariates }: Comparison): string {
  const adjusted = covariates.length ? `, allowing for ${covariates.join(", ")}` : "";
  return `Each ${sample} counts once${within ? ` in each ${within}` : ""}${adjusted}; n is their number.`;
}
