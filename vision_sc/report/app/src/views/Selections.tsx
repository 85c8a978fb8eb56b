/** The saved selections, and their file. */
import { useRef, useState } from "preact/hooks";
import { forget, kept, save, saved } from "../state/saved";
import { hold, type Selection, selection } from "../state/selection";
import { exportSelections, importSelections } from "../state/selectionFile";
import { Button, Problem } from "../ui/controls";
import { count } from "../ui/format";
import { useAsync } from "../ui/hooks";

export function Selections() {
  const [deleted, setDeleted] = useState<Selection | null>(null);
  const [file, setFile] = useState<File | undefined>(undefined);
  const chooser = useRef<HTMLInputElement>(null);
  const loaded = useAsync(async () => file && importSelections(file), [file]);
  return (
    <>
      <fieldset class="toolbar wrap" aria-label="Saved selections">
        <Button
          icon="download"
          label="Export selections as CSV"
          disabled={!selection.value && !saved.value.length}
          onClick={exportSelections}
        >
          Export
        </Button>
        <Button label="Load selections from a CSV file" onClick={() => chooser.current?.click()}>
          Load…
        </Button>
        <input
          hidden
          ref={chooser}
          type="file"
          accept=".csv,.tsv,.txt"
          onChange={({ currentTarget }) => {
            setFile(currentTarget.files?.[0]);
            currentTarget.value = "";
          }}
        />
        {saved.value.map((one) => (
          <span key={one.id} class="chip" aria-current={one.id === selection.value?.id}>
            <Button onClick={() => hold(one)}>
              {one.name} <small>{count(one.size)}</small>
            </Button>
            <Button
              icon="close"
              label={`Delete ${one.name}`}
              onClick={() => {
                forget(one);
                setDeleted(one);
              }}
            />
          </span>
        ))}
        {deleted && !saved.value.some(({ id }) => id === deleted.id) && (
          <Button onClick={() => save(deleted)}>Restore {deleted.name}</Button>
        )}
      </fieldset>
      {loaded.error && <Problem>{loaded.error.message}</Problem>}
      {loaded.value && <p class="note">{loaded.value}</p>}
      {!kept.value && (
        <Problem>This browser will not keep selections. Export them before you leave.</Problem>
      )}
    </>
  );
}
