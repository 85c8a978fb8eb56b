import { useId, useState } from "preact/hooks";
import { search } from "../data/search";
import { byId, KINDS, variables } from "../data/variables";
import { short } from "./format";
import { NotScored } from "./NotScored";

const MAX_OFFERED = 40;
const FIRST = ["obs", "proteins", "programs", "signatures", "external", "axes", "genes"];
const offered = FIRST.flatMap((kind) => variables.filter((v) => v.stored && v.kind === kind));

/** A box that finds any variable by a part of its name. */
export function VariablePicker(props: { label: string; id: string; onPick(id: string): void }) {
  const [query, setQuery] = useState<string | null>(null);
  const [cursor, setCursor] = useState(0);
  const list = useId();
  const current = byId.get(props.id);
  const found = query === null ? [] : search(offered, query).slice(0, MAX_OFFERED);

  function type(text: string | null) {
    setQuery(text);
    setCursor(0);
  }
  function pick(id: string) {
    props.onPick(id);
    type(null);
  }
  function onKeyDown(event: KeyboardEvent) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && query === null) type("");
    else if (step) {
      const next = Math.max(0, Math.min(found.length - 1, cursor + step));
      setCursor(next);
      document.getElementById(`${list}-${next}`)?.scrollIntoView({ block: "nearest" });
    } else if (event.key === "Enter" && found[cursor]) pick(found[cursor].id);
    else if (event.key === "Escape") type(null);
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  return (
    <div class="picker">
      <label class="field">
        <span>{props.label}</span>
        <input
          role="combobox"
          aria-label={props.label}
          aria-expanded={query !== null}
          aria-controls={list}
          aria-activedescendant={found[cursor] && `${list}-${cursor}`}
          title={current?.name}
          placeholder="Gene, signature, meta-data…"
          value={query ?? (current && short(current))}
          onFocus={(event) => event.currentTarget.select()}
          onClick={() => query === null && type("")}
          onInput={(event) => type(event.currentTarget.value)}
          onBlur={() => type(null)}
          onKeyDown={onKeyDown}
        />
      </label>
      {query !== null && (
        <div role="listbox" id={list} tabIndex={-1} onMouseDown={(event) => event.preventDefault()}>
          {found.map((variable, i) => (
            <div
              key={variable.id}
              id={`${list}-${i}`}
              role="option"
              tabIndex={-1}
              aria-selected={i === cursor}
              onMouseDown={() => pick(variable.id)}
            >
              <span>{short(variable)}</span>
              <small>{KINDS[variable.kind].one}</small>
            </div>
          ))}
          {!found.length && <p class="note">Nothing in this report has values under that name.</p>}
          <NotScored query={query} />
        </div>
      )}
    </div>
  );
}
