import { useMemo } from "preact/hooks";
import { manifest } from "../data/manifest";
import { correlations } from "../data/results";
import { search } from "../data/search";
import { idOf, KINDS, type Variable } from "../data/variables";
import { showInPassing, update, updatePanel, view } from "../state/view";
import { type Column, nameColumn, numberColumn } from "../ui/columns";
import { asOptions, Button, Problem, Search, Select } from "../ui/controls";
import { fixed } from "../ui/format";
import { useAsync } from "../ui/hooks";
import { Bar } from "./Bar";
import { VariableTable } from "./shared";

type Row = Variable & { r: number };

const COLUMNS: Column<Row>[] = [
  nameColumn("Name"),
  { key: "kind", label: "Kind", width: 84, ascending: true, value: (row) => KINDS[row.kind].one },
  numberColumn<Row>("r", "Correlation", fixed, {
    width: 140,
    help: "Pearson’s correlation with the component",
    show: ({ r }) => <Bar signed={r} text={fixed(r)} />,
  }),
];

/** What each dimension of the latent space correlates with. */
export function Components() {
  const { axes } = manifest.components;
  const [component, query] = [view.component.value, view.query.value];
  const id = idOf("axes", component);
  const { value, error } = useAsync(() => correlations(axes.indexOf(component)), [component]);
  const rows = useMemo(() => search(value ?? [], query), [value, query]);
  return (
    <>
      <div class="toolbar">
        <Select
          label="Component"
          options={asOptions(axes)}
          value={component}
          onChange={(component) => update({ component })}
        />
        <Button onClick={() => updatePanel({ color: id })}>Colour by it</Button>
        <Search label="Search" />
      </div>
      <p class="note">
        What goes with this dimension of the latent space. Click a row to plot one against the
        other, beside the map.
      </p>
      {error && <Problem>{error.message}</Problem>}
      <VariableTable
        name={`Correlations with ${component}`}
        fromTop
        rows={rows}
        columns={COLUMNS}
        onChoose={(row) => showInPassing({ x: id, y: row.id, color: row.id })}
      />
    </>
  );
}
