import { type Facts, factsOf, type Result, SIGNIFICANT, signaturesHolding } from "../data/results";
import { grouping, KINDS, load, type Variable } from "../data/variables";
import { shown, shownResult, updatePanel, view } from "../state/view";
import { Chart } from "../ui/Chart";
import { Await, Pairs } from "../ui/controls";
import { count, fixed, known, probability } from "../ui/format";
import { useAsync } from "../ui/hooks";
import { Table } from "../ui/Table";
import { CellCard } from "./CellCard";
import { shares, violins } from "./charts";
import { groupsOf, MAX_GROUPS } from "./groups";
import { memberColumns } from "./members";
import { Signature } from "./Signature";

const HOLDERS = memberColumns("Signature");

function Distribution({ variable }: { variable: Variable }) {
  const groupby = view.groupby.value;
  const itself = variable.id === grouping(groupby)?.id;
  const drawing = useAsync(async () => {
    const [loaded, groups] = await Promise.all([load(variable.id), groupsOf(groupby)]);
    return variable.categories ? shares(loaded, groups, itself) : violins(loaded, groups);
  }, [variable, groupby]);
  const nGroups = grouping(groupby)?.categories?.length ?? 0;
  const title = itself ? "Cells in each group" : `Distribution${groupby && ` by ${groupby}`}`;
  return (
    <Await state={drawing}>
      {(value) => (
        <Chart title={title} subject={variable.name} drawing={value}>
          {nGroups > MAX_GROUPS && `The ${MAX_GROUPS} largest of ${count(nGroups)} groups.`}
        </Chart>
      )}
    </Await>
  );
}

function Holders({ gene }: { gene: Variable }) {
  const holders = useAsync(() => signaturesHolding(gene), [gene]);
  return (
    <section class="card">
      <h3>Signatures that hold it</h3>
      <Await state={holders}>
        {(rows) =>
          rows.length ? (
            <Table
              name={`Signatures with ${gene.name}`}
              rows={rows}
              columns={HOLDERS}
              onChoose={({ id }) => updatePanel({ color: id })}
            />
          ) : (
            <p class="note">No signature’s score counts this gene.</p>
          )
        }
      </Await>
    </section>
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
  const numbers: [string, string][] = [];
  if (known(result?.c_prime)) numbers.push(["C′", fixed(result.c_prime)]);
  if (known(result?.cramers_v)) numbers.push(["Cramér’s V", fixed(result.cramers_v)]);
  if (known(result?.fdr)) numbers.push(["FDR", probability(result.fdr)]);
  if (facts) numbers.push(["Genes found", `${count(facts.n_matched)} of ${count(facts.n_genes)}`]);
  const passed =
    facts?.audits[view.graph.value] && !result?.flags && (result?.fdr ?? 1) < SIGNIFICANT;
  return (
    <section class="card summary">
      <p class="kind">
        {KINDS[variable.kind].one}
        {facts?.source && ` from ${facts.source}`}
      </p>
      <h2>{variable.name.split(/(?<=_)/).flatMap((word) => [word, <wbr key={word} />])}</h2>
      {facts?.description && <Description text={facts.description} />}
      {numbers.length > 0 && <Pairs pairs={numbers} />}
      {result?.flags && <p class="flags">⚑ Read with care: {result.flags}</p>}
      {passed && <p class="note">The audit raised no flags.</p>}
      {result?.module && result.module !== variable.name && (
        <p class="note">In the module of {result.module}.</p>
      )}
    </section>
  );
}

function About({ variable }: { variable: Variable }) {
  const facts = useAsync(
    async () => (variable.kind === "signatures" ? factsOf(variable) : null),
    [variable],
  );
  return (
    <>
      <Summary variable={variable} result={shownResult.value} facts={facts.value} />
      {variable.stored && <Distribution variable={variable} />}
      {variable.kind === "genes" && <Holders gene={variable} />}
      <Await state={facts}>
        {(value) => value && <Signature signature={variable} facts={value} />}
      </Await>
    </>
  );
}

/** All about the clicked cell, and about the variable that colours the active panel. */
export function Details() {
  const [variable, cell] = [shown.value, view.cell.value];
  return (
    <aside class="details" aria-label="Details" key={`${variable?.id} ${cell === null}`}>
      {cell !== null && <CellCard cell={cell} />}
      {variable && <About variable={variable} />}
    </aside>
  );
}
