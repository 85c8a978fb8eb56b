/** What the report holds. `report/_contents.py` writes it; numbers called chunks name data. */

export type Kind = TestedKind | "genes" | "axes";
export type TestedKind = "programs" | "signatures" | "external" | "obs" | "proteins";
export type Cell = string | number | boolean | null;
/** A table, column by column. */
export type Frame = Record<string, Cell[]>;

/** Items in consecutive chunks: chunk `first + i` holds those from `bounds[i]` to `bounds[i + 1]`. */
export interface Run {
  first: number;
  bounds: number[];
}

/** Variables of one kind. Names past the last bound have no values: they did not fit. */
export interface Shelf extends Run {
  names: string[];
}

export interface MapInfo {
  name: string;
  /** Names on the shelf of axes. */
  x: string;
  y: string;
  /** Whether a unit is as long on both axes. */
  equal: boolean;
  /** The chunk with the lines and labels of a trajectory or tree, or with the slides. */
  guide: number | null;
  /** The keys of the graphs that it draws. */
  graphs: string[];
}

export interface Graph {
  key: string;
  label: string;
  tables: Partial<Record<TestedKind, Frame>>;
}

export interface Comparison {
  condition: string;
  sample: string;
  within: string | null;
  reference: string;
  covariates: string[];
  /** Whether the condition is a number, so that effects are per unit of it. */
  slope: boolean;
  /** Each chunk holds variables × contrasts × measures. Measures that are text count in `texts`. */
  chunks: Partial<Record<TestedKind, number>>;
  contrasts: { group: string; condition: string }[];
  measures: string[];
  texts: string[];
}

export interface Manifest {
  title: string;
  nCells: number;
  /** The folder of chunks, or null if they are in the page. */
  folder: string | null;
  cellNames: number;
  /** The same for every report of the same cells. */
  cellsId: string;
  shelves: Record<Kind, Shelf>;
  /** The groups of each categorical column on the shelf of meta-data. */
  categories: (string[] | null)[];
  maps: MapInfo[];
  graphs: Graph[];
  /** What each kind of score is measured in. */
  units: Record<"programs" | "signatures" | "external", string>;
  /** What is known of each signature and program beyond its scores. */
  facts: Record<"signatures" | "programs", Run>;
  /** The graph that the programs were found on, and a row for each of them. */
  programs: {
    graph: string;
    rows: { n_genes: number; c_prime: number; top: string[]; enriched: Frame }[];
  };
  /** The chunk with the tests of single genes. */
  geneTests: number | null;
  differential: { groupby: string; kind: TestedKind; chunk: number }[];
  comparisons: Comparison[];
  components: { axes: string[]; chunks: Partial<Record<TestedKind, number>> };
  unused: Frame;
  leftOut: string[];
  /** What was run, as a paragraph for a paper. */
  methods: string;
  parameters: Frame;
}

export const manifest: Manifest = JSON.parse(
  document.getElementById("manifest")?.textContent ?? "",
);

/** Turn a table into rows. */
export function rowsOf<Row>(frame: Frame | undefined): Row[] {
  const columns = Object.entries(frame ?? {});
  return (columns[0]?.[1] ?? []).map(
    (_, i) => Object.fromEntries(columns.map(([key, cells]) => [key, cells[i]])) as Row,
  );
}

/** The chunk that holds an item of a run, and the item's place in it. */
export function locate({ first, bounds }: Run, index: number): [chunk: number, place: number] {
  const i = bounds.findIndex((bound) => bound > index) - 1;
  return [first + i, index - bounds[i]];
}

export const chunksOf = ({ first, bounds }: Run) => bounds.slice(1).map((_, i) => first + i);
export const countOf = ({ bounds }: Run) => bounds[bounds.length - 1];
