import { group } from "d3-array";
import { manifest } from "../data/manifest";
import { programs, resultsOf } from "../data/results";
import { search } from "../data/search";
import { Card } from "../programs/Card";
import { view } from "../state/view";
import { Search } from "../ui/controls";
import { plural } from "../ui/format";
import { HELP } from "../ui/words";
import { GroupBy } from "./shared";

const foundOn = manifest.graphs.find(({ key }) => key === manifest.programs.graph);
const HITS = group(resultsOf(foundOn, "signatures"), ({ program }) => program);

/** A program is found by any of its top genes and of its signatures. */
const NAMES = programs.flatMap((program) =>
  [
    program,
    ...program.top.map((name) => ({ name })),
    ...program.enriched,
    ...(HITS.get(program.name) ?? []),
  ].map(({ name }) => ({ name, program })),
);

/** What shapes these cells: a card for each gene program. */
export function Programs() {
  const found = [...new Set(search(NAMES, view.query.value).map(({ program }) => program))];
  return (
    <>
      <p class="lead">
        <b>These cells differ by {plural(programs.length, "gene program")}.</b> {HELP.program}
      </p>
      <div class="toolbar">
        <Search label="Search programs" />
        <GroupBy />
      </div>
      <div class="cards">
        {found.map((program) => (
          <Card key={program.id} program={program} hits={HITS.get(program.name) ?? []} />
        ))}
        {!found.length && <p class="note empty">No program has such a signature or top gene.</p>}
      </div>
    </>
  );
}
