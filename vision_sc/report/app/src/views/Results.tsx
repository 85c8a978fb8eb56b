import { group } from "d3-array";
import { useCallback, useMemo, useState } from "preact/hooks";
import { manifest, type TestedKind } from "../data/manifest";
import { differential, type Result, SIGNIFICANT, strength } from "../data/results";
import { search } from "../data/search";
import { KINDS } from "../data/variables";
import { results, update, view } from "../state/view";
import { type Column, exported, nameColumn, numberColumn } from "../ui/columns";
import { Problem, Search, Select } from "../ui/controls";
import { fixed, known, probability, short } from "../ui/format";
import { useAsync } from "../ui/hooks";
import { HELP } from "../ui/words";
import { HeatKey, heatColumns } from "./heat";
import { GroupBy, VariableTable } from "./shared";

/** A row on screen. The first of a module knows how many others it stands for. */
type Row = Result & { others?: number; nested?: boolean };

/** Put each module where its first member is, with the others below it if it is open. */
function foldModules(rows: Row[], open: Set<string>): Row[] {
  const modules = group(rows, (row) => row.module ?? row);
  return [...modules.values()].flatMap(([first, ...others]) => [
    { ...first, others: others.length },
    ...(open.has(first.module ?? "") ? others.map((row) => ({ ...row, nested: true })) : []),
  ]);
}

function testColumns(kind: TestedKind, rows: Row[]): Column<Row>[] {
  if (!rows.some((row) => "fdr" in row)) return [];
  const mixed = rows.some((row) => known(row.cramers_v));
  const columns: Column<Row>[] = [
    numberColumn<Row>("c_prime", mixed ? "C′ or V" : "C′", fixed, {
      width: mixed ? 60 : 42,
      help: mixed ? `${HELP.cPrime} ${HELP.cramersV}` : HELP.cPrime,
      show: (row) => fixed(strength(row)),
      sortBy: strength,
    }),
    ...exported<Row>(...(kind === "obs" ? (["cramers_v", "reason"] as const) : []), "pval"),
    numberColumn<Row>("fdr", "FDR", probability, {
      width: 64,
      help: HELP.fdr,
      ascending: true,
      show: ({ fdr }) => (
        <span class={known(fdr) && fdr < SIGNIFICANT ? "hit" : "miss"}>{probability(fdr)}</span>
      ),
    }),
    ...(kind === "signatures" ? exported<Row>("zscore", "n_genes", "module") : []),
  ];
  const flags: Column<Row> = {
    key: "flags",
    label: "⚑",
    help: "Flags of the audit: reasons to read a result with care",
    width: 24,
    value: (row) => row.flags,
    show: ({ flags }) =>
      flags && (
        <span class="flag" role="img" title={flags}>
          ⚑
        </span>
      ),
  };
  return rows.some((row) => row.flags) ? [...columns, flags] : columns;
}

/** The table of signatures, meta-data or proteins. */
export function Results({ kind }: { kind: TestedKind }) {
  const all = results.value[kind];
  const [query, groupby] = [view.query.value, view.groupby.value];
  const [open, setOpen] = useState(new Set([all[0]?.module ?? ""].filter(Boolean)));
  const hasModules = all.some((row) => row.module);
  const folded = hasModules && view.fold.value && !query.trim();
  const heat = useAsync(() => differential(groupby, kind), [groupby, kind]);

  function unfold({ module }: Row, wanted: boolean) {
    if (!module) return;
    const next = new Set(open);
    next[wanted ? "add" : "delete"](module);
    setOpen(next);
  }
  function nameCell(row: Row) {
    const isOpen = open.has(row.module ?? "");
    return (
      <span class={row.nested ? "name nested" : "name"}>
        <span>{short(row)}</span>
        {!!row.others && (
          <button
            type="button"
            class="fold"
            tabIndex={-1}
            aria-expanded={isOpen}
            title={`${isOpen ? "Hide" : "Show"} the ${row.others} other signatures of this module`}
            onClick={(event) => {
              event.stopPropagation();
              unfold(row, !isOpen);
            }}
          >
            {isOpen ? "▾" : "▸"} {row.others} more
          </button>
        )}
      </span>
    );
  }

  const rows = useMemo(() => search(all, query), [all, query]);
  const columns = useMemo(
    () => [
      { ...nameColumn<Row>(KINDS[kind].one), show: nameCell },
      ...testColumns(kind, all),
      ...(heat.value ? heatColumns<Row>(heat.value) : []),
    ],
    [all, heat.value, open],
  );
  const arrange = useCallback((sorted: Row[]) => foldModules(sorted, open), [open]);

  return (
    <>
      <div class="toolbar">
        <Search label={`Search ${KINDS[kind].many.toLowerCase()}`} />
        {hasModules && (
          <label class="field" title="A module is a set of signatures whose scores go together">
            <input
              type="checkbox"
              checked={view.fold.value}
              onChange={(event) => update({ fold: event.currentTarget.checked })}
            />
            Fold modules
          </label>
        )}
      </div>
      <div class="toolbar">
        <GroupBy />
        {manifest.graphs.length === 1 && (
          <span class="note">C′ near 1: similar cells have similar values</span>
        )}
        {manifest.graphs.length > 1 && (
          <Select
            label="Tested on"
            options={manifest.graphs}
            value={view.graph.value}
            onChange={(graph) => update({ graph })}
          />
        )}
      </div>
      {heat.error && <Problem>{heat.error.message}</Problem>}
      <VariableTable
        name={KINDS[kind].many}
        rows={rows}
        columns={columns}
        arrange={folded ? arrange : undefined}
        onUnfold={folded ? unfold : undefined}
      >
        {heat.value && <HeatKey withV={kind === "obs"} />}
      </VariableTable>
    </>
  );
}
