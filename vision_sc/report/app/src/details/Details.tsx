import { comparedIn, sidesOf } from "../data/comparisons";
import { type Facts, factsOf, type Result, setsHolding } from "../data/results";
import { grouping, isUndetected, KINDS, load, type Variable } from "../data/variables";
import { resultOf, subject, view } from "../state/view";
import { Chart } from "../ui/Chart";
import { Await, Name, Pairs } from "../ui/controls";
import { count, fine, fixed, known, probability } from "../ui/format";
import { useAsync } from "../ui/hooks";
import { design, HELP } from "../ui/words";
import { CellCard } from "./CellCard";
import { effectLines, shares, violins } from "./charts";
import { GeneSet } from "./GeneSet";
import { groupsOf, MAX_GROUPS } from "./groups";
import { memberColumns, Related } from "./members";

function Distribution({ variable }: { variable: Variable }) {
  const groupby = view.groupby.value;
  const itself = variable.id === grouping(groupby)?.id;
  const drawing = useAsync(async () => {
    const [loaded, groups] = await Promise.all([load(variable.id), groupsOf(groupby)]);
    if (isUndetected(loaded)) return null;
    return variable.categories ? shares(loaded, groups, itself) : violins(loaded, groups);
  }, [variable, groupby]);
  const nGroups = grouping(groupby)?.categories?.length ?? 0;
  const title = itself ? "Cells in each group" : `Distribution${groupby && ` by ${groupby}`}`;
  const caption = [
    variable.kind === "genes" && "On the right is the share of cells in which it was detected.",
    nGroups > MAX_GROUPS && `The ${MAX_GROUPS} largest of ${count(nGroups)} groups.`,
  ];
  return (
    <Await state={drawing}>
      {(value) =>
        value ? (
          <Chart
            title={title}
            subject={variable.name}
            drawing={value}
            caption={caption.filter(Boolean).join(" ")}
          />
        ) : (
          <p class="card">{variable.name} was not detected in any cell.</p>
        )
      }
    </Await>
  );
}

function Effects({ variable }: { variable: Variable }) {
  const charts = useAsync(
    async () =>
      (await comparedIn(variable)).map(({ comparison, effects }) => ({
        title: `Effect of ${comparison.condition}: ${sidesOf(comparison)}`,
        drawing: effectLines(effects, `Change in ${KINDS[variable.kind].unit}`),
        caption: `Lines are 95% intervals, and filled dots are hits. ${design(comparison)}`,
      })),
    [variable],
  );
  return (
    <Await state={charts}>
      {(all) => all.map((chart) => <Chart key={chart.title} subject={variable.name} {...chart} />)}
    </Await>
  );
}

function Holders({ gene }: { gene: Variable }) {
  return (
    <Await state={useAsync(() => setsHolding(gene), [gene])}>
      {(rows) =>
        rows.length ? (
          <Related
            title="Scores that count it"
            of={gene}
            rows={rows}
            columnsFor={(all) => memberColumns("Name", all)}
          />
        ) : (
          <p class="card note">No score counts this gene.</p>
        )
      }
    </Await>
  );
}

/** Many libraries give only the address of a page about the signature. */
function Description({ text }: { text: string }) {
  const host = text.match(/^https?:\/\/(?:www\.)?([\w.-]+)(?:\/\S*)?$/)?.[1];
  return (
    <p class="note">
      {host ? (
        <a href={text} target="_blank" rel="noreferrer">
          Read about it at {host}
        </a>
      ) : (
        text
      )}
    </p>
  );
}

function Summary(props: { variable: Variable; result?: Result; facts?: Facts | null }) {
  const { variable, result, facts } = props;
  const numbers: [string, string, string?][] = [];
  if (known(result?.concordance))
    numbers.push(["Concordance", fine(result.concordance), HELP.concordance]);
  if (known(result?.c_prime)) numbers.push(["C′", fixed(result.c_prime), HELP.cPrime]);
  if (known(result?.cramers_v))
    numbers.push(["Cramér’s V", fixed(result.cramers_v), HELP.cramersV]);
  if (known(result?.fdr)) numbers.push(["FDR", probability(result.fdr), HELP.fdr]);
  if (facts?.n_genes && facts.n_matched)
    numbers.push(["Genes found", `${count(facts.n_matched)} of ${count(facts.n_genes)}`]);
  else if (result?.n_genes) numbers.push(["Genes", count(result.n_genes)]);
  const passed = facts?.audits[view.graph.value] && !result?.flags;
  const relation = result?.opposite ? "Runs opposite to" : "Goes with";
  return (
    <section class="card summary">
      <p class="kind">
        {KINDS[variable.kind].one}
        {facts?.source && ` from ${facts.source}`}
      </p>
      <h2>
        <Name text={variable.name} />
      </h2>
      {facts?.description && <Description text={facts.description} />}
      {numbers.length > 0 && <Pairs pairs={numbers} />}
      {known(result?.fdr) && (
        <p class="note">
          <b>{result.hit ? "A hit." : "Not a hit."}</b> {passed && "The audit raised no flags."}
        </p>
      )}
      {result?.flags && <p class="flags">⚑ Read with care: {result.flags}</p>}
      {result?.program && (
        <p class="note">
          {relation} the program {result.program}.
        </p>
      )}
      {result?.module && result.module !== variable.name && (
        <p class="note">
          {relation} {result.module}, which leads its module.
        </p>
      )}
    </section>
  );
}

function About({ variable }: { variable: Variable }) {
  const facts = useAsync(() => factsOf(variable), [variable]);
  // Where the comparisons are being read, their chart comes first.
  const charts = [
    variable.stored && <Distribution key="distribution" variable={variable} />,
    <Effects key="effects" variable={variable} />,
  ];
  return (
    <>
      <Summary variable={variable} result={resultOf(variable)} facts={facts.value} />
      {view.tab.value === "comparisons" ? charts.reverse() : charts}
      {variable.kind === "genes" && <Holders gene={variable} />}
      <Await state={facts}>{(value) => value && <GeneSet set={variable} facts={value} />}</Await>
    </>
  );
}

/** All about the clicked cell, and about the variable that colours the active panel. */
export function Details() {
  const [variable, cell] = [subject.value, view.cell.value];
  return (
    <aside class="details" aria-label="Details" key={`${variable?.id} ${cell === null}`}>
      {cell !== null && <CellCard cell={cell} />}
      {variable && <About variable={variable} />}
    </aside>
  );
}
