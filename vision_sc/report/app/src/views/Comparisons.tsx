import { descending, max, sum } from "d3-array";
import { useMemo } from "preact/hooks";
import { conditionsOf, type Effect, effectsAsTable, effectsOf, sidesOf } from "../data/comparisons";
import { type Comparison, manifest, type TestedKind } from "../data/manifest";
import { search } from "../data/search";
import { KINDS, ofKind, type Variable } from "../data/variables";
import { diverging } from "../map/colors";
import { Ramp } from "../map/Legend";
import { update, view } from "../state/view";
import { type Column, nameColumn } from "../ui/columns";
import { Problem, Search, Select, Switch } from "../ui/controls";
import { estimate, known, probability } from "../ui/format";
import { useAsync } from "../ui/hooks";
import { NotScored } from "../ui/NotScored";
import { design } from "../ui/words";
import { VariableTable } from "./shared";

type Row = Variable & { effects: Effect[] };

const CHOICES = manifest.comparisons.map((comparison, i) => ({
  key: String(i),
  label: `${comparison.condition}: ${sidesOf(comparison)}`,
}));

/** Colours stop deepening at this standardised effect, and stay pale enough for the text. */
const FULL = 4;
const shade = (size: number) => diverging(0.5 * Math.max(-1, Math.min(1, size / FULL)));
const sizeOf = ({ effect, effect_std }: Effect) =>
  known(effect_std) ? effect_std : Math.sign(effect);
const samples = (effect: Effect, { slope }: Comparison) =>
  slope ? `n = ${effect.n_condition}` : `n = ${effect.n_condition} vs ${effect.n_reference}`;

/** `note` gives the numbers of samples, where they are not those of the heading. */
function Tile({ effect, note }: { effect: Effect; note: string }) {
  if (!known(effect.effect))
    return (
      <div class="miss" title={effect.reason}>
        not tested
      </div>
    );
  const [size, interval] = estimate(effect.effect, effect.ci_low, effect.ci_high);
  return (
    <div
      class={effect.hit ? "hit" : "miss"}
      style={effect.hit ? { background: shade(sizeOf(effect)) } : {}}
    >
      <b>{size}</b> {interval}
      <br />
      FDR {probability(effect.fdr)}
      {known(effect.fdr_random) && ` | ${probability(effect.fdr_random)}`} {note}
    </div>
  );
}

function columnsOf(comparison: Comparison, kind: TestedKind, rows: Row[]): Column<Row>[] {
  const several = conditionsOf(comparison).length > 1;
  const tiles = comparison.contrasts.map(({ group, condition }, i): Column<Row> => {
    const usual = rows[0] ? samples(rows[0].effects[i], comparison) : "";
    return {
      key: `${group} ${condition}`,
      label: several ? `${group}: ${condition}` : group,
      detail: usual,
      width: rows.some(({ effects }) => known(effects[i].effect)) ? 140 : 84,
      look: "tile",
      value: ({ effects }) => effects[i].effect,
      show: ({ effects }) => {
        const own = samples(effects[i], comparison);
        return <Tile effect={effects[i]} note={own === usual ? "" : own} />;
      },
    };
  });
  // The groups with the most to show come first, and those that could not be tested last.
  const news = (i: number) =>
    sum(rows, ({ effects }) => +effects[i].hit + +known(effects[i].effect) / rows.length);
  const order = tiles.map((tile, i) => ({ tile, news: news(i) })).sort((a, b) => b.news - a.news);
  return [nameColumn(KINDS[kind].one), ...order.map(({ tile }) => tile)];
}

/** Hits in many groups first, and then large effects. */
function byStrength(a: Row, b: Row) {
  const hits = ({ effects }: Row) => sum(effects, ({ hit }) => +hit);
  const largest = ({ effects }: Row) => max(effects, (effect) => Math.abs(sizeOf(effect))) ?? 0;
  return descending(hits(a), hits(b)) || descending(largest(a), largest(b));
}

/** What changes between conditions: variables by groups of cells. */
export function Comparisons() {
  const comparison = manifest.comparisons[view.comparison.value];
  const kinds = Object.keys(comparison.chunks) as TestedKind[];
  const kind = kinds.find((other) => other === view.compared.value) ?? kinds[0];
  const query = view.query.value;
  const { value, error } = useAsync(async () => {
    const of = await effectsOf(comparison, kind);
    const all = ofKind(kind).map((variable) => ({ ...variable, effects: of?.(variable) ?? [] }));
    const rows = all
      .filter(({ effects }) => effects.length === comparison.contrasts.length)
      .sort(byStrength);
    return { rows, columns: columnsOf(comparison, kind, rows) };
  }, [comparison, kind]);
  const rows = useMemo(() => search(value?.rows ?? [], query), [value, query]);
  const twoTests = value?.rows.some(({ effects }) =>
    effects.some(({ fdr_random }) => known(fdr_random)),
  );
  return (
    <>
      <div class="toolbar">
        <Select
          label="Compare"
          options={CHOICES}
          value={String(view.comparison.value)}
          onChange={(key) => update({ comparison: Number(key), sort: "" })}
        />
        {kinds.length > 1 && (
          <Switch
            label="Compared"
            options={kinds.map((key) => ({ key, label: KINDS[key].many }))}
            value={kind}
            onChange={(compared) => update({ compared })}
          />
        )}
        <Search label="Search" />
      </div>
      <p class="note">
        Each tile gives the change in {KINDS[kind].unit}, <b>{sidesOf(comparison)}</b>, with its 95%
        interval. {design(comparison)} The {twoTests && "first "}FDR asks whether the change holds
        across them
        {twoTests && ", and the second whether these genes change more than random genes do"}. Only
        hits are coloured.
      </p>
      {error && <Problem>{error.message}</Problem>}
      {kind === "signatures" && <NotScored query={query} />}
      {value && (
        <VariableTable
          name={`${KINDS[kind].many}: ${CHOICES[view.comparison.value].label}`}
          rows={rows}
          columns={value.columns}
          rowHeight={36}
          toCsv={(shown) => effectsAsTable(shown.flatMap(({ effects }) => effects))}
        >
          <Ramp
            label="Standardised effect"
            low={`≤ −${FULL}`}
            high={`≥ ${FULL}`}
            colors={[-FULL, 0, FULL].map(shade)}
          />
        </VariableTable>
      )}
    </>
  );
}
