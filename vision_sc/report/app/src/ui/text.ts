/** Measure and break text, for what is drawn on a canvas or in SVG. */

export const INK = "#1c2733";
export const FAINT = "#5b6775";
export const font = (size: number, weight = 400) => `${weight} ${size}px system-ui, sans-serif`;

const ruler = document.createElement("canvas").getContext("2d") as CanvasRenderingContext2D;

export function widthOf(text: string, face = font(11)): number {
  ruler.font = face;
  return ruler.measureText(text).width;
}

export const widest = (texts: string[], face?: string) =>
  texts.reduce((most, text) => Math.max(most, widthOf(text, face)), 0);

/** Names that begin alike often differ at the end, so it is the middle that goes. */
export function clip(text: string, length: number): string {
  if (text.length <= length) return text;
  const tail = Math.max(1, Math.floor(0.4 * length));
  return `${text.slice(0, Math.max(1, length - tail - 1))}…${text.slice(-tail)}`;
}

export function clipTo(text: string, width: number, face?: string): string {
  let length = text.length;
  while (length > 3 && widthOf(clip(text, length), face) > width) length--;
  return clip(text, length);
}

/** The pieces of a text, each with the space or underscore that ends it. */
export const words = (text: string): string[] => text.match(/[^\s_]+[\s_]*|[\s_]+/g) ?? [];

/** Lines no wider than `width`. Only a word that is too long for a line is itself broken. */
export function wrap(text: string, width: number, face?: string): string[] {
  const pieces = words(text).flatMap((word) => (widthOf(word, face) > width ? [...word] : word));
  const lines: string[] = [];
  for (const piece of pieces) {
    const longer = lines.length && lines[lines.length - 1] + piece;
    if (longer && widthOf(longer, face) <= width) lines[lines.length - 1] = longer;
    else lines.push(piece);
  }
  return lines;
}
