import { useMemo } from "preact/hooks";
import { type Enriched, type Facts, memberAt, programs } from "../data/results";
import { load, ofKind, type Variable } from "../data/variables";
import { view } from "../state/view";
import { Chart } from "../ui/Chart";
import { type Column, exported, nameColumn, numberColumn } from "../ui/columns";
import { Await } from "../ui/controls";
import { count, probability } from "../ui/format";
import { useAsync } from "../ui/hooks";
import { HELP } from "../ui/words";
import { Audit } from "./Audit";
import { geneBars, geneHeat } from "./charts";
import { groupsOf } from "./groups";
import { memberColumns, Related } from "./members";

const TOP_GENES = 12;
const GENES = ofKind("genes");

const ENRICHED: Column<Enriched>[] = [
  nameColumn("Signature"),
  numberColumn<Enriched>("overlap", "Genes", count, {
    width: 52,
    help: "The genes that it shares with the program",
  }),
  ...exported<Enriched>("sign", "fold"),
  numberColumn<Enriched>("fdr", "FDR", probability, { width: 60, ascending: true }),
];

/** The genes of a signature or program, with a signature's audit and a program's signatures. */
export function GeneSet({ set, facts }: { set: Variable; facts: Facts }) {
  const groupby = view.groupby.value;
  const audit = facts.audits[view.graph.value];
  const enriched = programs.find(({ id }) => id === set.id)?.enriched ?? [];
  const measure = facts.importance ? "importance" : "weight";
  const members = useMemo(
    () =>
      facts.genes
        .map((gene, i) => ({ ...GENES[gene], ...memberAt(facts, i) }))
        .sort((a, b) => b[measure] - a[measure]),
    [facts],
  );
  const bars = useMemo(
    () =>
      (facts.importance ?? facts.weights) &&
      members.length > 0 &&
      geneBars(members.slice(0, TOP_GENES), measure),
    [members],
  );
  const heat = useAsync(async () => {
    const top = members.filter(({ stored }) => stored).slice(0, TOP_GENES);
    const [groups, ...genes] = await Promise.all([
      groupsOf(groupby),
      ...top.map((g) => load(g.id)),
    ]);
    return groups.length > 1 && genes.length > 0 && geneHeat(genes, groups);
  }, [members, groupby]);

  return (
    <>
      {enriched.length > 0 && (
        <Related
          title="Signatures that share its genes"
          of={set}
          rows={enriched}
          columnsFor={() => ENRICHED}
        />
      )}
      {bars && (
        <Chart
          title="Most important genes"
          subject={set.name}
          drawing={bars}
          caption={HELP[measure]}
        />
      )}
      <Await state={heat}>
        {(drawing) =>
          drawing && <Chart title={`Genes by ${groupby}`} subject={set.name} drawing={drawing} />
        }
      </Await>
      {audit && <Audit name={set.name} audit={audit} />}
      {members.length > 0 && (
        <Related
          title="Genes in the score"
          of={set}
          rows={members}
          columnsFor={(rows) => memberColumns("Gene", rows)}
        />
      )}
    </>
  );
}
