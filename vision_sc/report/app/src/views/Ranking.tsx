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

const RANKABLE = (["signatures", "obs", "proteins", "genes"] as Kind[])
  .filter((kind) => countOf(manifest.shelves[kind]))
  .map((key) => ({ key, label: KINDS[key].many }));

const mean = (side: "inside" | "outside", label: string, help: string): Column<Ranked> =>
  numberColumn<Ranked>(side, label, number, {
    key: `mean_${side}`,
    width: 76,
    help,
    show: (row) => (row.share ? percent : number)(row[side]),
  });

const COLUMNS: Column<Ranked>[] = [
  nameColumn("Name"),
  numberColumn<Ranked>("auroc", "AUROC", fixed, {
    width: 120,
    help: HELP.auroc,
    show: ({ auroc }) => <Bar signed={2 * auroc - 1} text={fixed(auroc)} />,
  }),
  mean("inside", "Selected", "The mean in the selection, or the share of its cells"),
  mean("outside", "Others", "The mean in the cells it is compared with, or their share"),
];

/** What sets the selection apart. */
export function Ranking({ sides }: { sides: Uint8Array }) {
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
        <Search label="Search" />
      </div>
      {pending && <progress aria-label="Ranking" value={progress} />}
      {error && <Problem>{error.message}</Problem>}
      {!pending && !error && (
        <VariableTable name={`${KINDS[kind].many} of the selection`} rows={rows} columns={COLUMNS}>
          Above 0.5: higher in the selection
        </VariableTable>
      )}
    </>
  );
}
