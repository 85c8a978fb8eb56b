/** Anything with a value for each cell. A variable's id is `kind:name`. */
import { chunkBytes } from "./chunks";
import { type Column, geneAsColumn, MISSING, readColumns, readGenes } from "./codec";
import { countOf, type Kind, locate, manifest } from "./manifest";
import { remember } from "./remember";

export interface Variable {
  id: string;
  kind: Kind;
  name: string;
  index: number;
  /** False if its values were left out for size. */
  stored: boolean;
  categories: string[] | null;
}

export type Loaded = Variable & Column;

export const KINDS: Record<Kind, { one: string; many: string; unit: string }> = {
  programs: { one: "Program", many: "Programs", unit: manifest.units.programs },
  signatures: { one: "Signature", many: "Signatures", unit: manifest.units.signatures },
  external: { one: "Outside score", many: "Outside scores", unit: manifest.units.external },
  obs: { one: "Meta-data", many: "Meta-data", unit: "Value" },
  proteins: { one: "Protein", many: "Proteins", unit: "Abundance" },
  genes: { one: "Gene", many: "Genes", unit: "Log expression" },
  axes: { one: "Coordinate", many: "Coordinates", unit: "Position" },
};

export const idOf = (kind: Kind, name: string) => `${kind}:${name}`;

export const variables: Variable[] = (Object.keys(KINDS) as Kind[]).flatMap((kind) =>
  manifest.shelves[kind].names.map((name, index) => ({
    id: idOf(kind, name),
    kind,
    name,
    index,
    stored: index < countOf(manifest.shelves[kind]),
    categories: kind === "obs" ? manifest.categories[index] : null,
  })),
);

export const byId = new Map(variables.map((variable) => [variable.id, variable]));
export const ofKind = (kind: Kind) => variables.filter((variable) => variable.kind === kind);
export const groupings = variables.filter((variable) => variable.categories);

/** The column of meta-data that the cells are grouped by, if the report has any. */
export const grouping = (name: string) => byId.get(idOf("obs", name));
export const loadGrouping = async (name: string) => grouping(name) && load(idOf("obs", name));

export const load = remember(48, async (id: string): Promise<Loaded> => {
  const variable = byId.get(id);
  if (!variable?.stored) {
    throw new Error(
      `The values of ${variable?.name} were left out to keep this file small. A report written as a folder holds them all.`,
    );
  }
  const [chunk, place] = locate(manifest.shelves[variable.kind], variable.index);
  const bytes = await chunkBytes(chunk);
  const column =
    variable.kind === "genes"
      ? geneAsColumn(readGenes(bytes)[place](), manifest.nCells)
      : readColumns(bytes, manifest.nCells)[place]();
  return { ...variable, ...column };
});

export const isUndetected = ({ kind, codes, levels }: Loaded) =>
  kind === "genes" && codes.every((code) => levels[code] === 0);

/** A cell's number, or NaN. For a categorical variable it is the index of the cell's group. */
export const valueAt = ({ codes, levels }: Column, cell: number) =>
  codes[cell] === MISSING ? Number.NaN : levels[codes[cell]];
