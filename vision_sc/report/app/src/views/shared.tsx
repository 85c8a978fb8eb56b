/** Parts that several views have. */
import type { ComponentProps } from "preact";
import type { Result } from "../data/results";
import { groupings } from "../data/variables";
import { subject, update, updatePanel, view } from "../state/view";
import { numberColumn } from "../ui/columns";
import { asOptions, Select } from "../ui/controls";
import { probability } from "../ui/format";
import { Table } from "../ui/Table";
import { HELP } from "../ui/words";

/** The main table of a view. A click colours the cells, and the address keeps the order. */
export function VariableTable<Row extends { id: string; name: string }>(
  props: ComponentProps<typeof Table<Row>>,
) {
  const current = subject.value?.id;
  return (
    <Table
      resizable
      sort={view.sort.value}
      onSort={(sort) => update({ sort })}
      isChosen={({ id }) => id === current}
      onChoose={({ id }) => updatePanel({ color: id })}
      {...props}
    />
  );
}

export const fdrColumn = numberColumn<Result>("fdr", "FDR", probability, {
  width: 58,
  help: HELP.fdr,
  ascending: true,
  show: ({ fdr, hit }) => <span class={hit ? "hit" : "miss"}>{probability(fdr)}</span>,
});

export const Opposite = ({ of }: { of: string }) => (
  <span class="opposite" title={`Opposite: its score is high where that of its ${of} is low`}>
    opposite
  </span>
);

export const GroupBy = () =>
  groupings.length ? (
    <Select
      label="Group by"
      options={asOptions(groupings.map(({ name }) => name))}
      value={view.groupby.value}
      onChange={(groupby) => update({ groupby })}
    />
  ) : null;
