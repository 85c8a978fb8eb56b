import type { ComponentChildren } from "preact";
import { update, view } from "../state/view";
import type { Async } from "./hooks";
import { words } from "./text";

export interface Option {
  key: string;
  label: string;
}

export const asOptions = (names: string[]) => names.map((key) => ({ key, label: key }));

interface Choice {
  label: string;
  options: Option[];
  value: string;
  onChange(key: string): void;
}

export function Select({ label, options, value, onChange, bare }: Choice & { bare?: boolean }) {
  return (
    <label class="field">
      {!bare && <span>{label}</span>}
      <select aria-label={label} value={value} onChange={(e) => onChange(e.currentTarget.value)}>
        {options.map(({ key, label }) => (
          <option key={key} value={key}>
            {label}
          </option>
        ))}
      </select>
    </label>
  );
}

/** A row of buttons of which one is pressed. */
export function Switch({ label, options, value, onChange }: Choice) {
  return (
    <fieldset class="switch" aria-label={label}>
      {options.map(({ key, label }) => (
        <button key={key} type="button" aria-pressed={key === value} onClick={() => onChange(key)}>
          {label}
        </button>
      ))}
    </fieldset>
  );
}

export function Search({ label }: { label: string }) {
  return (
    <input
      type="search"
      class="search"
      aria-label={label}
      placeholder={label}
      value={view.query.value}
      onInput={(event) => update({ query: event.currentTarget.value })}
    />
  );
}

const ICONS = {
  add: "M8 3v10M3 8h10",
  minus: "M3 8h10",
  close: "M4 4l8 8M12 4l-8 8",
  download: "M8 2v8M4.5 7L8 10.5 11.5 7M3 13.5h10",
  text: "M3.5 13L8 3l4.5 10M5.2 9.5h5.6",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
};

interface ButtonProps {
  icon?: keyof typeof ICONS;
  /** What the button does, where its text does not say it in full. */
  label?: string;
  disabled?: boolean;
  onClick(): void;
  children?: ComponentChildren;
}

export function Button({ icon, label, children, ...rest }: ButtonProps) {
  return (
    <button type="button" class="button" aria-label={label} title={label} {...rest}>
      {icon && (
        <svg viewBox="0 0 16 16" aria-hidden="true">
          <path d={ICONS[icon]} />
        </svg>
      )}
      {children}
    </button>
  );
}

/** A name that breaks after its underscores. */
export const Name = ({ text }: { text: string }) => (
  <span class="words">{words(text).flatMap((word, i) => [word, <wbr key={i} />])}</span>
);

export const Problem = ({ children }: { children: ComponentChildren }) => (
  <p class="problem" role="alert">
    {children}
  </p>
);

/** Show an answer once it is there, or why it is not. */
export function Await<Value>(props: {
  state: Async<Value>;
  children(value: Value): ComponentChildren;
}) {
  const { value, error, pending } = props.state;
  if (error) return <Problem>{error.message}</Problem>;
  if (pending) return <p class="note loading">Loading…</p>;
  return <>{props.children(value as Value)}</>;
}

/** Labelled values. */
export const Pairs = ({ pairs }: { pairs: [label: string, value: string, help?: string][] }) => (
  <dl class="pairs">
    {pairs.map(([label, value, help]) => (
      <div key={label} title={help}>
        <dt>{label}</dt>
        <dd>{value}</dd>
      </div>
    ))}
  </dl>
);
