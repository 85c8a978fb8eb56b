/** Contrast the variables of one chunk at a time, off the main thread. */
import { readColumns, readGenes, unpack } from "../data/codec";
import { type Contrast, contrastColumn, contrastGene, contrastGroups } from "./auroc";

export interface Job {
  text: string;
  sparse: boolean;
  /** The number of groups of each categorical variable in the chunk. */
  nGroups: (number | undefined)[];
  sides: Uint8Array;
  sizes: number[];
}

/** For each variable, its contrast, or those of its groups. */
export type Answer = Contrast[][];

async function answer({ text, sparse, nGroups, sides, sizes }: Job): Promise<Answer> {
  const bytes = unpack(text);
  if (sparse) return readGenes(bytes).map((read) => [contrastGene(read(), sides, sizes)]);
  return readColumns(bytes, sides.length).map((read, i) => {
    const n = nGroups[i];
    return n === undefined ? [contrastColumn(read(), sides)] : contrastGroups(read(), sides, n);
  });
}

self.onmessage = ({ data, ports: [port] }: MessageEvent<Job>) =>
  answer(data).then(
    (result) => port.postMessage(result),
    (error) => port.postMessage(String(error)),
  );
