import { group } from "d3-array";
import { useCallback, useLayoutEffect, useMemo, useState } from "preact/hooks";
import { manifest, type TestedKind } from "../data/manifest";
import { differential, familyOf, type Result, strength } from "../data/results";
import { search } from "../data/search";
import { KINDS } from "../data/variables";
import { chooseGraph, results, subject, update, view } from "../state/view";
import { type Column, exported, nameColumn, numberColumn } from "../ui/columns";
import { Name, Problem, Search, Select } from "../ui/controls";
import { fine, fixed, known, plural, short } from "../ui/format";
import { useAsync } from "../ui/hooks";
import { NotScored } from "../ui/NotScored";
import { HELP } from "../ui/words";
import { HeatKey, heatColumns } from "./heat";
import { fdrColumn, GroupBy, Opposite, VariableTable } from "./shared";

/** A row on screen. The first of a program or module knows how many others it stands for. */
type Row = Result & { others?: number; nested?: boolean };

/** Put each program or module where its first member is, with the others below if it is open. */
function foldFamilies(rows: Row[], open: Set<string | null>): Row[] {
  const families = group(rows, (row) => familyOf(row) ?? row);
  return [...families.values()].flatMap(([first, ...others]) => [
    { ...first, others: others.length },
    ...(open.has(familyOf(first)) ? others.map((row) => ({ ...row, nested: true })) : []),
  ]);
}

function testColumns(rows: Row[]): Column<Row>[] {
  if (!rows.some((row) => "fdr" in row)) return [];
  const mixed = rows.some((row) => known(row.cramers_v));
  const concordance = numberColumn<Row>("concordance", "Concord.", fine, {
    width: 72,
    help: HELP.concordance,
  });
  const pattern = numberColumn<Row>("c_prime", mixed ? "C′ or V" : "C′", fixed, {
    width: mixed ? 60 : 42,
    help: mixed ? `${HELP.cPrime} ${HELP.cramersV}` : HELP.cPrime,
    show: (row) => fixed(strength(row)),
    sortBy: strength,
  });
  const has = (key: keyof Row) => rows.some((row) => row[key] != null);
  const columns: Column<Row>[] = [
    ...(has("concordance") ? [concordance, ...exported<Row>("c_prime")] : [pattern]),
    ...exported<Row>(...(["cramers_v", "pval"] as const).filter(has)),
    fdrColumn,
    ...exported<Row>(
      ...(["hit", "zscore", "n_genes", "program", "module", "opposite", "reason"] as const).filter(
        has,
      ),
    ),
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
  const [open, setOpen] = useState(new Set<string | null>());
  const family = all.some((row) => row.program) ? "program" : "module";
  const foldable = all.some(familyOf);
  // Sorted or searched, every row stands for itself: folding would bury what was asked for.
  const folded = foldable && view.fold.value && !query.trim() && !view.sort.value;
  const heat = useAsync(() => differential(groupby, kind), [groupby, kind]);

  function unfold(row: Row, wanted: boolean) {
    const next = new Set(open);
    next[wanted ? "add" : "delete"](familyOf(row));
    setOpen(next);
  }
  const chosen = all.find(({ id }) => id === subject.value?.id);
  useLayoutEffect(() => {
    const lead =
      chosen && familyOf(chosen) && all.find((row) => familyOf(row) === familyOf(chosen));
    if (lead && lead !== chosen) unfold(chosen, true);
  }, [chosen]);

  function nameCell(row: Row) {
    const isOpen = open.has(familyOf(row));
    return (
      <span class={row.nested ? "name nested" : "name"}>
        <Name text={short(row)} />
        {folded && row.opposite && <Opposite of={family} />}
        {!!row.others && (
          <button
            type="button"
            class="fold"
            tabIndex={-1}
            aria-expanded={isOpen}
            title={`${isOpen ? "Hide" : "Show"} the ${row.others} other signatures of the ${family} ${familyOf(row)}`}
            onClick={(event) => {
              event.stopPropagation();
              unfold(row, !isOpen);
            }}
          >
            {isOpen ? "▾" : "▸"} {row.others}
          </button>
        )}
      </span>
    );
  }

  const rows = useMemo(() => search(all, query), [all, query]);
  const columns = useMemo(
    () => [
      { ...nameColumn<Row>(KINDS[kind].one), show: nameCell },
      ...testColumns(all),
      ...(heat.value ? heatColumns<Row>(heat.value, kind) : []),
    ],
    [all, heat.value, open, folded],
  );
  const arrange = useCallback((sorted: Row[]) => foldFamilies(sorted, open), [open]);

  return (
    <>
      <div class="toolbar">
        <Search label={`Search ${KINDS[kind].many.toLowerCase()}`} />
        {foldable && (
          <label class="field" title="Show one row for the signatures that tell one story">
            <input
              type="checkbox"
              checked={folded}
              onChange={(event) =>
                update({ fold: event.currentTarget.checked, sort: "", query: "" })
              }
            />
            Fold by {family}
          </label>
        )}
      </div>
      <div class="toolbar">
        <GroupBy />
        {manifest.graphs.length === 1 && all.some((row) => "hit" in row) && (
          <span class="note">
            {plural(all.filter(({ hit }) => hit).length, "hit")}, listed first
          </span>
        )}
        {manifest.graphs.length > 1 && (
          <Select
            label="Tested on"
            options={manifest.graphs}
            value={view.graph.value}
            onChange={chooseGraph}
          />
        )}
      </div>
      {heat.error && <Problem>{heat.error.message}</Problem>}
      {kind === "signatures" && <NotScored query={query} />}
      {heat.pending && heat.value === undefined ? (
        <p class="note loading">Loading…</p>
      ) : (
        <VariableTable
          name={KINDS[kind].many}
          rows={rows}
          columns={columns}
          arrange={folded ? arrange : undefined}
          onUnfold={folded ? unfold : undefined}
        >
          {heat.value && <HeatKey withV={kind === "obs"} />}
        </VariableTable>
      )}
    </>
  );
}
