import { useMemo } from "preact/hooks";
import { manifest } from "../data/manifest";
import { geneResults, type Result } from "../data/results";
import { search } from "../data/search";
import { ofKind } from "../data/variables";
import { updatePanel, view } from "../state/view";
import { type Column, exported, nameColumn, numberColumn } from "../ui/columns";
import { Await, Search } from "../ui/controls";
import { fixed } from "../ui/format";
import { useAsync } from "../ui/hooks";
import { HELP } from "../ui/words";
import { fdrColumn, GroupBy, VariableTable } from "./shared";

const COLUMNS: Column<Result>[] = [nameColumn("Gene")];
if (manifest.geneTests !== null) {
  COLUMNS.push(
    { key: "program", label: "Program", ascending: true, value: ({ program }) => program },
    numberColumn<Result>("c_prime", "C′", fixed, { width: 48, help: HELP.cPrime }),
    fdrColumn,
    ...exported<Result>("hit"),
  );
}
if (ofKind("genes").some(({ stored }) => !stored)) {
  const value = ({ stored }: Result) => (stored ? "included" : "left out for size");
  COLUMNS.push({ key: "expression", label: "Expression", width: 116, value });
}

export function Genes() {
  const query = view.query.value;
  const genes = useAsync(() => geneResults(), []);
  const rows = useMemo(() => search(genes.value ?? [], query), [genes.value, query]);
  return (
    <>
      <form
        class="toolbar"
        onSubmit={async (event) => {
          event.preventDefault();
          const [first] = search(await geneResults(), view.query.value);
          if (first) updatePanel({ color: first.id });
        }}
      >
        <Search label="Search genes" />
        <GroupBy />
      </form>
      <Await state={genes}>
        {() => <VariableTable name="Genes" rows={rows} columns={COLUMNS} />}
      </Await>
    </>
  );
}
