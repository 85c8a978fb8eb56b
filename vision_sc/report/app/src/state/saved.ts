/** Selections put aside under a name. The browser keeps them for every report of these cells. */
import { signal } from "@preact/signals";
import { deflateSync, inflateSync, strFromU8, strToU8 } from "fflate";
import { manifest } from "../data/manifest";
import { nameOf, type Selection, selection } from "./selection";

type Stored = Omit<Selection, "mask"> & { mask: string };

const KEY = `vision_sc selections ${manifest.cellsId}`;

/** False once the browser has refused to store them: its storage may be full, or turned off. */
export const kept = signal(true);

function read(): Selection[] {
  try {
    return JSON.parse(localStorage.getItem(KEY) ?? "[]").map((one: Stored) => ({
      ...one,
      mask: inflateSync(strToU8(one.mask, true)),
    }));
  } catch {
    return [];
  }
}

export const saved = signal(read());
addEventListener("storage", ({ key }) => {
  if (key === KEY) saved.value = read();
});

function store(all: Selection[]) {
  saved.value = all;
  const packed = all.map(
    (one): Stored => ({ ...one, mask: strFromU8(deflateSync(one.mask), true) }),
  );
  try {
    localStorage.setItem(KEY, JSON.stringify(packed));
    kept.value = true;
  } catch {
    kept.value = false;
  }
}

/** Put a selection aside. A name that is taken gets a number, so nothing saved is lost. */
export function save(one: Selection) {
  const others = saved.value.filter(({ id }) => id !== one.id);
  let name = nameOf(one);
  for (let n = 2; others.some((other) => other.name === name); n++) name = `${nameOf(one)} ${n}`;
  store([...others, { ...one, name }]);
  if (selection.value?.id === one.id) selection.value = { ...one, name };
}

export const forget = (one: Selection) => store(saved.value.filter(({ id }) => id !== one.id));
