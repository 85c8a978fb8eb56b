/** Stamp the cells into a canvas' pixels. This needs no WebGL, and is sharp at any scale. */
import { SIDE_COLORS } from "./colors";
import type { Layout } from "./layout";
import type { Scene } from "./paint";
import type { Viewport } from "./viewport";

/** The pixels of a dot, as steps from its centre, and how much of each it covers, out of 256. */
interface Stamp {
  steps: Int32Array;
  cover: Uint16Array;
  reach: number;
}

function stampOf(radius: number, opacity: number, width: number): Stamp {
  const reach = Math.ceil(radius - 0.5);
  const [steps, cover]: number[][] = [[], []];
  for (let y = -reach; y <= reach; y++) {
    for (let x = -reach; x <= reach; x++) {
      const share = Math.min(1, radius + 0.5 - Math.hypot(x, y));
      if (share < 0.1) continue;
      steps.push(y * width + x);
      cover.push(256 * opacity * share);
    }
  }
  return { steps: Int32Array.from(steps), cover: Uint16Array.from(cover), reach };
}

/** "#rrggbb" as a pixel, whose lowest byte is red. */
function pixelOf(color: string): number {
  const rgb = Number.parseInt(color.slice(1), 16);
  return ((rgb & 255) << 16) | (rgb & 0xff00) | (rgb >> 16);
}

function press(pixels: Int32Array, centre: number, { steps, cover }: Stamp, color: number) {
  for (let i = 0; i < steps.length; i++) {
    const old = pixels[centre + steps[i]];
    const a = cover[i];
    // Red and blue lie 16 bits apart, so one product blends both.
    const redBlue = Math.imul(color & 0xff00ff, a) + Math.imul(old & 0xff00ff, 256 - a);
    const green = (color & 0xff00) * a + (old & 0xff00) * (256 - a);
    pixels[centre + steps[i]] =
      0xff000000 | ((redBlue >>> 8) & 0xff00ff) | ((green >>> 8) & 0xff00);
  }
}

/** A dot's radius in CSS pixels: dots cover a like share of any map, and grow as it is zoomed. */
export function dotRadius({ reach, camera }: Viewport, { order, guide, tissue }: Layout): number {
  // Cells fill a slide evenly, and with no image to show through, their dots may touch.
  const fullness = guide.slides.length && !tissue.length ? 1.1 : 0.62;
  const radius = fullness * Math.sqrt((reach[0] * reach[1] * camera[2]) / order.length);
  return Math.max(0.7, Math.min(3.5, radius));
}

/** Draw the first `limit` cells over an opaque image that has `scale` pixels to a CSS pixel. */
export function drawDots(
  image: ImageData,
  scale: number,
  port: Viewport,
  scene: Scene,
  limit: number,
) {
  const { width, height } = image;
  const { layout, coloring, highlight } = scene;
  const [xs, ys, order] = [layout.x.positions, layout.y.positions, layout.order.subarray(0, limit)];
  const pixels = new Int32Array(image.data.buffer);
  const radius = scale * dotRadius(port, layout);
  const [x0, y0] = [scale * port.x(0), scale * port.y(0)];
  const [dx, dy] = [scale * port.x(1) - x0, scale * port.y(1) - y0];

  /** Stamp each cell in the colour that it has in `indices`, unless `skip` says otherwise. */
  function layer(
    stamp: Stamp,
    colors: string[],
    indices: Uint8Array,
    skip?: (cell: number) => boolean,
  ) {
    const [palette, edge] = [Int32Array.from(colors, pixelOf), stamp.reach];
    for (let i = 0; i < order.length; i++) {
      const cell = order[i];
      const x = x0 + dx * xs[cell];
      const y = y0 + dy * ys[cell];
      if (x < edge || x >= width - edge || y < edge || y >= height - edge || skip?.(cell)) continue;
      press(pixels, (y | 0) * width + (x | 0), stamp, palette[indices[cell]]);
    }
  }

  const { palette, indices } = coloring;
  const aside = highlight && ((cell: number) => !highlight.sides[cell]);
  if (aside) layer(stampOf(radius, 0.07, width), palette, indices, (cell) => !aside(cell));
  if (highlight?.both) {
    layer(stampOf(radius + 2 * scale, 1, width), ["", ...SIDE_COLORS], highlight.sides, aside);
  }
  layer(stampOf(radius, 0.9, width), palette, indices, aside);
}
