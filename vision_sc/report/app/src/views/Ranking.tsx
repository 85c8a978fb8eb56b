import { useMemo, useState } from "preact/hooks";
import { countOf, type Kind, manifest } from "../data/manifest";
import { search } from "../data/search";
import { KINDS } from "../data/variables";
import { type Ranked, rank } from "../rank/rank";
import { view } from "../state/view";
import { type Column, nameColumn, numberColumn } from "../ui/columns";
import { Problem, Search, Switch } from "../ui/controls";
import { fixed, number, percent } from "../ui/format";
import { useAsync } from "../ui/hooks";
import { HELP } from "../ui/words";
import { Bar } from "./Bar";
import { VariableTable } from "./shared";

const RANKABLE = (["signatures", "programs", "external", "obs", "proteins", "genes"] as Kind[])
  .filter((kind) => countOf(manifest.shelves[kind]))
  .map((key) => ({ key, label: KINDS[key].many }));

const mean = (side: "inside" | "outside", key: string, name: string): Column<Ranked> =>
  numberColumn<Ranked>(side, "Mean in", number, {
    key,
    detail: name,
    width: 88,
    help: `The mean in ${name}, or the share of its cells`,
    show: (row) => (row.share ? percent : number)(row[side]),
  });

const columnsFor = (group: string, reference: string): Column<Ranked>[] => [
  nameColumn("Name"),
  numberColumn<Ranked>("auroc", "AUROC", fixed, {
    width: 110,
    help: HELP.auroc,
    show: ({ auroc }) => <Bar signed={2 * auroc - 1} text={fixed(auroc)} />,
  }),
  mean("inside", "mean_group", group),
  mean("outside", "mean_reference", reference),
  { key: "group", value: () => group },
  { key: "reference", value: () => reference },
];

/** What sets the selection, named `group`, apart from its reference. */
export function Ranking(props: { sides: Uint8Array; group: string; reference: string }) {
  const { sides, group, reference } = props;
  const columns = useMemo(() => columnsFor(group, reference), [group, reference]);
  const [kind, setKind] = useState(RANKABLE[0].key);
  const [progress, setProgress] = useState(0);
  const { value, error, pending } = useAsync(
    (signal) => {
      setProgress(0);
      return rank(kind, sides, signal, (share) => setProgress(Math.round(20 * share) / 20));
    },
    [kind, sides],
  );
  const rows = useMemo(() => search(value ?? [], view.query.value), [value, view.query.value]);
  return (
    <>
      <div class="toolbar">
        <Switch label="Rank" options={RANKABLE} value={kind} onChange={(k) => setKind(k as Kind)} />
      </div>
      <div class="toolbar">
        <Search label="Search" />
      </div>
      {pending && <progress aria-label="Ranking" value={progress} />}
      {error && <Problem>{error.message}</Problem>}
      {!pending && !error && (
        <VariableTable
          name={`${KINDS[kind].many}: ${group} vs ${reference}`}
          fromTop
          rows={rows}
          columns={columns}
        >
          Above 0.5: higher in {group} than in {reference}
        </VariableTable>
      )}
    </>
  );
}
