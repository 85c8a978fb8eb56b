/** Paint a map, for the screen, a program's card or a file. */
import type { Loaded } from "../data/variables";
import type { Coloring } from "./colors";
import { drawDots } from "./dots";
import { type Layout, toPixel } from "./layout";
import { drawOverlay } from "./overlay";
import type { Viewport } from "./viewport";

export interface Scene {
  layout: Layout;
  coloring: Coloring;
  /** The groups to name where they lie. */
  named?: Loaded;
  /** The cells that stand out, by side, and whether there are two sides to tell apart. */
  highlight?: { sides: Uint8Array; both: boolean };
}

interface Options {
  /** Pixels to a CSS pixel. */
  scale?: number;
  /** How many cells to draw. They are shuffled, so fewer are a fair sample. */
  limit?: number;
  /** Leave out lines and text. */
  bare?: boolean;
}

export function paint(
  canvas: HTMLCanvasElement,
  port: Viewport,
  scene: Scene,
  options: Options = {},
) {
  const { scale = devicePixelRatio, limit = Number.POSITIVE_INFINITY, bare } = options;
  canvas.width = Math.round(port.width * scale);
  canvas.height = Math.round(port.height * scale);
  const context = canvas.getContext("2d", { willReadFrequently: true }) as CanvasRenderingContext2D;
  context.fillStyle = "white";
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.scale(scale, scale);
  for (const { picture, box } of scene.layout.tissue) {
    const [left, top] = toPixel(port, scene.layout, box[0], box[1]);
    const [right, bottom] = toPixel(port, scene.layout, box[2], box[3]);
    context.drawImage(picture, left, top, right - left, bottom - top);
  }
  const image = context.getImageData(0, 0, canvas.width, canvas.height);
  drawDots(image, scale, port, scene, limit);
  context.putImageData(image, 0, 0);
  if (!bare) drawOverlay(context, port, scene);
}
