import { useMemo } from "preact/hooks";
import { search } from "../data/search";
import { ofKind, type Variable } from "../data/variables";
import { updatePanel, view } from "../state/view";
import { type Column, nameColumn, sorted } from "../ui/columns";
import { Search } from "../ui/controls";
import { GroupBy, VariableTable } from "./shared";

const COLUMNS: Column<Variable>[] = [nameColumn("Gene")];
if (ofKind("genes").some(({ stored }) => !stored)) {
  const value = ({ stored }: Variable) => (stored ? "included" : "left out for size");
  COLUMNS.push({ key: "expression", label: "Expression", width: 130, value });
}
let alphabetical: Variable[] | undefined;

export function Genes() {
  const query = view.query.value;
  const rows = useMemo(() => {
    alphabetical ??= sorted(ofKind("genes"), COLUMNS, "+name");
    return search(alphabetical, query);
  }, [query]);
  return (
    <>
      <form
        class="toolbar"
        onSubmit={(event) => {
          event.preventDefault();
          if (rows.length) updatePanel({ color: rows[0].id });
        }}
      >
        <Search label="Search genes" />
      </form>
      <div class="toolbar">
        <GroupBy />
      </div>
      <VariableTable name="Genes" rows={rows} columns={COLUMNS} />
    </>
  );
}
