import { format } from "d3-format";
import { manifest } from "../data/manifest";
import { type Loaded, valueAt } from "../data/variables";

type Maybe = number | null | undefined;

export const known = (value: Maybe): value is number => value != null && !Number.isNaN(value);
const orDash = (write: (value: number) => string) => (value: Maybe) =>
  known(value) ? write(value) : "–";

export const count = format(",");
export const fixed = orDash(format(".2f"));
export const fine = orDash(format(".3f"));
export const percent = orDash(format(".0%"));
export const number = orDash((value) => format(Math.abs(value) >= 1000 ? ",.0f" : ".3~g")(value));

/** An estimate and its interval, each with two digits of the interval's width. */
export function estimate(value: number, low: number, high: number): [string, string] {
  const decimals = Math.max(0, Math.min(6, 1 - Math.floor(Math.log10(high - low || 1))));
  const write = orDash(format(`.${decimals}f`));
  return [format(`+.${decimals}f`)(value), `(${write(low)}, ${write(high)})`];
}

export const probability = orDash((value) =>
  value < 1e-30 ? "<1e-30" : format(value < 0.001 ? ".0e" : ".2~r")(value),
);

export const plural = (n: number, noun: string) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/** A cell's value, or the name of its group. */
export function valueText(variable: Loaded, cell: number): string {
  const value = valueAt(variable, cell);
  return known(value) ? (variable.categories?.[value] ?? number(value)) : "no value";
}

const signatures = manifest.shelves.signatures.names;
const prefix = signatures[0]?.match(/^[^_]+_/)?.[0] ?? "";
const allShare = signatures.length > 1 && signatures.every((name) => name.startsWith(prefix));

/** A name for a narrow column, without a prefix that all signatures share, such as HALLMARK_. */
export const short = ({ id, name }: { id: string; name: string }) =>
  allShare && id.startsWith("signatures:") ? name.slice(prefix.length) : name;
