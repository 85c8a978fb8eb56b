import type { Cell } from "../data/manifest";
import { Button, Pairs } from "../ui/controls";
import { downloadCsv } from "../ui/download";
import { fixed, percent, probability } from "../ui/format";

type Write = (value: number) => string;
const LINES: [column: RegExp, label: string, write: Write][] = [
  [/^c_prime$/, "C′", fixed],
  [/^coverage$/, "Genes found", percent],
  [/^depth_correlation$/, "Correlation with depth", fixed],
  [/^c_prime_no_depth$/, "C′ without depth", fixed],
  [/^top_gene$/, "Top gene", String],
  [/^top_gene_share$/, "Its share of the variance", percent],
  [/^c_prime_no_top_gene$/, "C′ without the top gene", fixed],
  [/^c_prime_within_(.*)/s, "C′ that $1 alone would give", fixed],
  [/^pval_within_(.*)/s, "p of a pattern beyond $1", probability],
];

const pairsOf = (audit: Record<string, Cell>) =>
  Object.entries(audit).flatMap(([key, value]): [string, string][] => {
    const [column, label, write] = LINES.find(([column]) => column.test(key)) ?? [];
    return column && label && write && value !== null
      ? [[key.replace(column, label), write(value as number)]]
      : [];
  });

/** The checks for duller causes of a signature's pattern. */
export function Audit({ name, audit }: { name: string; audit: Record<string, Cell> }) {
  const table = [
    ["name", ...Object.keys(audit)],
    [name, ...Object.values(audit)],
  ];
  return (
    <section class="card audit" aria-label="Audit">
      <header>
        <h3>Audit</h3>
        <Button label="Export the audit as CSV" onClick={() => downloadCsv(`${name} audit`, table)}>
          CSV
        </Button>
      </header>
      <Pairs pairs={pairsOf(audit)} />
    </section>
  );
}
