/** Read the bytes that `report/_codec.py` writes. Both the page and the worker use this. */
import { unzlibSync } from "fflate";

export const MISSING = 65535;

/** A value for each cell: codes that sort as the values do, and the value of each code. */
export interface Column {
  codes: Uint16Array;
  levels: Float32Array;
}

/** The cells that express a gene, and their codes. A code stands for `(code - zero) * step`. */
export interface Gene {
  cells: Uint32Array;
  codes: Uint16Array;
  zero: number;
  step: number;
}

function fromBase64(text: string): Uint8Array<ArrayBuffer> {
  if (Uint8Array.fromBase64) return Uint8Array.fromBase64(text);
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

/** A chunk's text is a letter, `z` if deflated or `r` if raw, and then base64. */
export function unpack(text: string): ArrayBuffer {
  const bytes = fromBase64(text.slice(1));
  return (text[0] === "r" ? bytes : unzlibSync(bytes)).buffer as ArrayBuffer;
}

/** One reader for each column of a chunk. */
export function readColumns(buffer: ArrayBuffer, nCells: number): (() => Column)[] {
  const readers = [];
  for (let at = 0; at < buffer.byteLength;) {
    const [nKnots] = new Uint32Array(buffer, at, 1);
    const knots = new Uint32Array(buffer, at + 4, nKnots);
    const values = new Float32Array(buffer, at + 4 + 4 * nKnots, nKnots);
    const codes = new Uint16Array(buffer, at + 4 + 8 * nKnots, nCells);
    readers.push(() => ({ codes, levels: interpolate(knots, values) }));
    at += 4 + 8 * nKnots + 4 * Math.ceil(nCells / 2);
  }
  return readers;
}

function interpolate(knots: Uint32Array, values: Float32Array): Float32Array {
  const levels = new Float32Array(knots.length && knots[knots.length - 1] + 1);
  for (let k = 0; k < knots.length; k++) {
    levels[knots[k]] = values[k];
    if (k === 0) continue;
    const from = knots[k - 1];
    const slope = (values[k] - values[k - 1]) / (knots[k] - from);
    for (let code = from + 1; code < knots[k]; code++) {
      levels[code] = values[k - 1] + slope * (code - from);
    }
  }
  return levels;
}

/** One reader for each gene of a chunk. */
export function readGenes(buffer: ArrayBuffer): (() => Gene)[] {
  const [n] = new Uint32Array(buffer, 0, 1);
  const starts = new Uint32Array(buffer, 4, n + 1);
  const gapStarts = new Uint32Array(buffer, 8 + 4 * n, n);
  const zeros = new Uint32Array(buffer, 8 + 8 * n, n);
  const steps = new Float32Array(buffer, 8 + 12 * n, n);
  const [high, low, gaps] = [0, 1, 2].map(
    (i) => new Uint8Array(buffer, 8 + 16 * n + i * starts[n]),
  );
  return Array.from(steps, (step, gene) => () => {
    const start = starts[gene];
    const cells = new Uint32Array(starts[gene + 1] - start);
    const codes = new Uint16Array(cells.length);
    for (let i = 0, at = gapStarts[gene], cell = 0; i < cells.length; i++) {
      do cell += gaps[at];
      while (gaps[at++] === 255);
      cells[i] = cell;
      codes[i] = (high[start + i] << 8) | low[start + i];
    }
    return { cells, codes, zero: zeros[gene], step };
  });
}

export function geneAsColumn(gene: Gene, nCells: number): Column {
  const codes = new Uint16Array(nCells).fill(gene.zero);
  gene.cells.forEach((cell, i) => {
    codes[cell] = gene.codes[i];
  });
  const levels = new Float32Array(MISSING).map((_, code) => (code - gene.zero) * gene.step);
  return { codes, levels };
}
