/** The geometry that the cells and everything drawn with them share. */
import { type ZoomTransform, zoomIdentity } from "d3-zoom";
import type { Camera } from "../state/view";
import { type Margins, marginsFor } from "./axes";
import type { Layout } from "./layout";

export const HOME: Camera = [0, 0, 1];

export class Viewport {
  readonly margins: Margins;
  /** The pixel in the middle of the cells' area. */
  private readonly centre: [number, number];
  /** Pixels from the centre to the outermost cells, when all are in sight. */
  readonly reach: [number, number];

  constructor(
    readonly width: number,
    readonly height: number,
    layout: Layout,
    readonly camera: Camera = HOME,
    padding = layout.ticks ? 8 : 18,
  ) {
    this.margins = marginsFor(layout, width, height);
    const { left, bottom } = this.margins;
    const [x, y] = [width - left, height - bottom].map((size) => Math.max(size / 2 - padding, 1));
    const aspect = layout.aspect ?? x / y;
    this.centre = [(width + left) / 2, (height - bottom) / 2];
    this.reach = [Math.min(x, y * aspect), Math.min(y, x / aspect)];
  }

  /** The pixel of a position from -1 to 1. */
  x(x: number) {
    return this.centre[0] + (x - this.camera[0]) * this.camera[2] * this.reach[0];
  }
  y(y: number) {
    return this.centre[1] - (y - this.camera[1]) * this.camera[2] * this.reach[1];
  }

  /** The camera as d3-zoom keeps it. */
  get transform(): ZoomTransform {
    const k = this.camera[2];
    const [x, y] = this.centre;
    return zoomIdentity.translate(this.x(0) - k * x, this.y(0) - k * y).scale(k);
  }

  cameraOf(transform: ZoomTransform): Camera {
    const [x, y] = transform.invert(this.centre);
    const exact = [(x - this.centre[0]) / this.reach[0], (this.centre[1] - y) / this.reach[1]];
    return [...exact, transform.k].map((value) => Number(value.toFixed(5))) as Camera;
  }
}
