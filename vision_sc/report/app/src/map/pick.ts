/** What lies under the pointer, or inside a lasso. */
import { extent } from "d3-array";
import { polygonContains } from "d3-polygon";
import { dotRadius } from "./dots";
import { type Layout, type Point, toPixel } from "./layout";
import type { Viewport } from "./viewport";

/** How many pixels the pointer may miss by. */
const SLACK = 4;

/** The nearest cell or branch within reach. A branch gives the cells of its clade. */
export function pickAt(port: Viewport, layout: Layout, point: Point) {
  const { x, y, order, guide } = layout;
  const radius = dotRadius(port, layout);
  const [px, py] = point;
  let cell: number | null = null;
  let least = (radius + SLACK) ** 2;
  for (let i = 0; i < order.length; i++) {
    const away =
      (port.x(x.positions[order[i]]) - px) ** 2 + (port.y(y.positions[order[i]]) - py) ** 2;
    if (away > least) continue;
    least = away;
    cell = order[i];
  }
  if (!guide.tree || least <= radius ** 2) return { cell };

  let branch = -1;
  least = Math.min(least, SLACK ** 2);
  guide.segments.forEach(([x0, y0, x1, y1], i) => {
    const away = squaredDistance(
      point,
      toPixel(port, layout, x0, y0),
      toPixel(port, layout, x1, y1),
    );
    if (away < least) [least, branch] = [away, i];
  });
  if (branch < 0) return { cell };
  return { cell: null, clade: guide.tree.leaves.slice(...guide.tree.clades[branch]) };
}

function squaredDistance([x, y]: Point, [x0, y0]: Point, [x1, y1]: Point): number {
  const [dx, dy] = [x1 - x0, y1 - y0];
  const along = Math.max(
    0,
    Math.min(1, ((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy || 1)),
  );
  return (x0 + along * dx - x) ** 2 + (y0 + along * dy - y) ** 2;
}

export function cellsInside(port: Viewport, { x, y, order }: Layout, outline: Point[]) {
  const [[left, right], [top, bottom]] = [0, 1].map((i) => extent(outline, (p) => p[i]) as Point);
  return order.filter((cell) => {
    const px = port.x(x.positions[cell]);
    const py = port.y(y.positions[cell]);
    return (
      px >= left && px <= right && py >= top && py <= bottom && polygonContains(outline, [px, py])
    );
  });
}
