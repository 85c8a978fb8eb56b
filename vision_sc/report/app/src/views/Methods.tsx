import { useEffect, useRef } from "preact/hooks";
import { countOf, type Kind, manifest, rowsOf } from "../data/manifest";
import { unused } from "../data/results";
import { KINDS } from "../data/variables";
import type { Column } from "../ui/columns";
import { Button, Pairs } from "../ui/controls";
import { download } from "../ui/download";
import { count } from "../ui/format";
import { Table } from "../ui/Table";
import { HELP } from "../ui/words";

type Row = Record<string, string> & { name: string };

const textColumns = (labels: Record<string, string>): Column<Row>[] =>
  Object.entries(labels).map(([key, label]) => ({
    key,
    label,
    ascending: true,
    value: (row) => row[key],
  }));

const PARAMETERS = textColumns({ step: "Step", name: "Parameter", value: "Value" });
const UNUSED = textColumns({ name: "Signature", reason: "Reason" });
const parameters = rowsOf<Row>(manifest.parameters);

const contents: [string, string][] = [
  ["Cells", count(manifest.nCells)],
  ...(["programs", "signatures", "external", "obs", "proteins", "genes"] as Kind[])
    .filter((kind) => manifest.shelves[kind].names.length)
    .map((kind): [string, string] => [KINDS[kind].many, count(countOf(manifest.shelves[kind]))]),
  ["Maps", count(manifest.maps.length)],
];

/** What the report holds, how it was computed, and what to cite. */
export function Methods({ onClose }: { onClose(): void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-label="Methods" onClose={onClose}>
      <header>
        <h2>Methods</h2>
        <Button icon="close" label="Close" onClick={() => dialog.current?.close()} />
      </header>
      <p class="methods">{manifest.methods}</p>
      <p>
        <Button
          icon="download"
          label="Export the methods as text"
          onClick={() => download("methods", "txt", new Blob([manifest.methods, "\n"]))}
        >
          Text
        </Button>
      </p>

      <h3>What this report holds</h3>
      <Pairs pairs={contents} />
      {manifest.leftOut.map((text) => (
        <p key={text}>{text}</p>
      ))}
      {!manifest.leftOut.length && <p>Nothing was left out for size.</p>}

      <h3>How to read it</h3>
      <p>
        A <b>program</b> is a set of genes that rise and fall together over neighbouring cells,
        found in these data. It has no p-value, since it was chosen for its pattern. A{" "}
        <b>signature</b> is a set of genes from a library. A cell’s <b>score</b> says how strongly
        it expresses a set.
      </p>
      <p>
        {HELP.concordance} {HELP.cPrime} {HELP.cramersV} All three are measured over each cell’s
        neighbours, and the map on screen plays no part in them. {HELP.fdr}
      </p>
      <p>
        {HELP.auroc} A dot in the heat map marks a <b>marker</b>: what is clearly higher in the
        group, and for a signature, more so than random genes are. Selections get no p-value,
        because cells that were picked for looking different will always test as different.
      </p>
      <p>
        Hits fold under the program that drives them or, without programs, into <b>modules</b> whose
        scores go together. The <b>audit</b> flags a hit whose pattern may have a duller cause, such
        as sequencing depth or a single gene. What a column such as the donor “alone would give” is
        the C′ that is left after shuffling the scores within its groups: near 0, the column does
        not explain the pattern. {HELP.importance}
      </p>

      <h3>Parameters</h3>
      <Table name="Parameters" rows={parameters} columns={PARAMETERS} empty="None are recorded." />
      {unused.length > 0 && (
        <>
          <h3>Signatures that could not be scored</h3>
          <Table name="Signatures not scored" rows={unused} columns={UNUSED} />
        </>
      )}

      <h3>Citation</h3>
      <p>
        DeTomaso D, Jones MG, Subramaniam M, Ashuach T, Ye CJ, Yosef N. Functional interpretation of
        single cell similarity maps. <i>Nature Communications</i> 10, 4376 (2019).
        doi:10.1038/s41467-019-12235-0
      </p>
      <details>
        <summary>Licences of the libraries in this page</summary>
        <pre>{document.getElementById("licences")?.textContent}</pre>
      </details>
    </dialog>
  );
}
