/** The axes of a plot of two variables. An embedding has none, since its units mean nothing. */
import { ticks } from "d3-array";
import { number, short } from "../ui/format";
import { clipTo, FAINT, font, INK, widest } from "../ui/text";
import { type Axis, type Layout, toUnit } from "./layout";
import type { Viewport } from "./viewport";

type Context = CanvasRenderingContext2D;

export interface Margins {
  left: number;
  bottom: number;
  /** Whether the groups along x are too close for level labels. */
  upright: boolean;
}

/** Pixels for an axis' title and tick marks, and for a line of labels. */
const [FRAME, LINE] = [28, 12];
const FACE = font(10);

export function marginsFor({ ticks, x, y }: Layout, width: number, height: number): Margins {
  if (!ticks) return { left: 0, bottom: 0, upright: false };
  const longest = ({ variable }: Axis) => widest(variable.categories ?? ["−0.005"], FACE) + 1;
  const left = FRAME + Math.min(longest(y), width / 3);
  const upright = (longest(x) + 6) * (x.variable.categories?.length ?? 0) > 0.9 * (width - left);
  return { left, bottom: FRAME + (upright ? Math.min(longest(x), 0.4 * height) : LINE), upright };
}

/** The pixels from `from` to `to` that get a label, and their texts. */
function marksOf(axis: Axis, toPixel: (position: number) => number, from: number, to: number) {
  const { variable, domain } = axis;
  const [start, end] = [toPixel(-1), toPixel(1)];
  const valueAt = (pixel: number) =>
    domain[0] + ((pixel - start) / (end - start)) * (domain[1] - domain[0]);
  const marks: [number, string][] =
    variable.categories?.map((name, group) => [group, name]) ??
    ticks(valueAt(from), valueAt(to), Math.max(3, (to - from) / 80)).map((value) => [
      value,
      number(value),
    ]);
  const inSight = marks
    .map(([value, text]) => ({ at: toPixel(toUnit(axis, value)), text }))
    .filter(({ at }) => at >= from && at <= to);
  // Past a hundred or so groups, even upright labels overlap until the reader zooms in.
  const every = Math.ceil((8 * inSight.length) / (to - from));
  return inSight.filter((_, i) => i % every === 0);
}

export function drawAxes(context: Context, port: Viewport, { x, y }: Layout) {
  const { width, height } = port;
  const { left, bottom, upright } = port.margins;
  const floor = height - bottom;
  function write(text: string, at: [number, number], align: CanvasTextAlign, turned = false) {
    context.save();
    context.translate(...at);
    if (turned) context.rotate(-Math.PI / 2);
    Object.assign(context, { textAlign: align, textBaseline: "middle" });
    context.fillText(text, 0, 0);
    context.restore();
  }

  context.fillStyle = "white";
  context.fillRect(0, 0, left, height);
  context.fillRect(0, floor, width, bottom);
  Object.assign(context, { fillStyle: FAINT, font: FACE });
  context.fillRect(left, 0, 0.5, floor);
  context.fillRect(left, floor, width, 0.5);
  for (const { at, text } of marksOf(x, (position) => port.x(position), left, width - 8)) {
    context.fillRect(at - 0.5, floor, 1, 4);
    if (upright) write(clipTo(text, bottom - FRAME, FACE), [at, floor + 7], "right", true);
    else write(text, [at, floor + 12], "center");
  }
  for (const { at, text } of marksOf(y, (position) => port.y(position), 6, floor)) {
    context.fillRect(left - 4, at - 0.5, 4, 1);
    write(y.variable.categories ? clipTo(text, left - FRAME, FACE) : text, [left - 7, at], "right");
  }

  Object.assign(context, { fillStyle: INK, font: font(11, 600) });
  const title = ({ variable }: Axis, room: number) => clipTo(short(variable), room, context.font);
  write(title(x, width - left), [(left + width) / 2, height - 9], "center");
  write(title(y, floor), [10, floor / 2], "center", true);
}
