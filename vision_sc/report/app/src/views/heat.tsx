/** The heat map of a table: one narrow column for each group. */
import type { TestedKind } from "../data/manifest";
import type { Differential } from "../data/results";
import type { Variable } from "../data/variables";
import { diverging } from "../map/colors";
import { Ramp } from "../map/Legend";
import type { Column } from "../ui/columns";
import { fixed, known, probability } from "../ui/format";
import { HELP } from "../ui/words";

/** What the CSV file has of each group beside its AUROC, by the names of `vs.get.differential`. */
const EXPORTED = {
  programs: ["fdr"],
  signatures: ["fdr", "fdr_random"],
  obs: ["cramers_v", "fdr"],
  proteins: ["fdr"],
  external: ["fdr"],
} as const;

const cramerColor = (v: number) => `rgb(84 39 136 / ${v || 0})`;
const aurocColor = (auroc: number) => diverging(2 * auroc - 1);

export function heatColumns<Row extends Variable>(
  { groups, at }: Differential,
  kind: TestedKind,
): Column<Row>[] {
  const measures = EXPORTED[kind];
  const width = Math.max(14, Math.min(26, Math.floor(180 / groups.length)));
  return groups.flatMap((name, group): Column<Row>[] => {
    const auroc = (row: Row) => at("auroc", row, group);
    // Nearly every signature passes the rank-sum test, so markers go by the random gene sets.
    const fdr = (row: Row) => at(row.kind === "signatures" ? "fdr_random" : "fdr", row, group);
    const marked = (row: Row) => at("hit", row, group) === 1;

    function show(row: Row) {
      const v = at("cramers_v", row, group);
      const [text, background] = known(auroc(row))
        ? [`AUROC ${fixed(auroc(row))}`, aurocColor(auroc(row))]
        : [`Cramér’s V ${fixed(v)}`, cramerColor(v)];
      const title = `${name}: ${text}, FDR${row.kind === "signatures" ? " against random sets" : ""} ${probability(fdr(row))}`;
      const dark = Math.abs(auroc(row) - 0.5) > 0.3 || v > 0.55;
      return (
        <i role="img" title={title} class={dark ? "dark" : ""} style={{ background }}>
          {marked(row) && "•"}
        </i>
      );
    }
    return [
      {
        key: `auroc ${name}`,
        label: name,
        help: `Sort by the markers of ${name}. ${HELP.auroc}`,
        width,
        look: "heat",
        value: auroc,
        sortBy: (row) => auroc(row) + +marked(row),
        show,
      },
      ...measures.map((measure) => ({
        key: `${measure} ${name}`,
        value: (row: Row) => at(measure, row, group),
      })),
    ];
  });
}

export const HeatKey = ({ withV }: { withV: boolean }) => (
  <>
    <Ramp label="AUROC" low="lower" high="higher" colors={[-1, -0.5, 0, 0.5, 1].map(diverging)} />
    {withV && <Ramp label="Cramér’s V" low="0" high="1" colors={[0, 1].map(cramerColor)} />}
    <span>• marker</span>
  </>
);
