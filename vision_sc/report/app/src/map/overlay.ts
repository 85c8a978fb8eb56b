/** Draw what lies over the cells: axes, a trajectory's or tree's lines, and labels. */
import { ticks } from "d3-array";
import { clip, number, short } from "../ui/format";
import { type Axis, type Label, type Layout, toUnit } from "./layout";
import type { Viewport } from "./viewport";

type Context = CanvasRenderingContext2D;

export const INK = "#1c2733";
const FAINT = "#5b6775";
export const font = (size: number, weight = 400) => `${weight} ${size}px system-ui, sans-serif`;

export function drawOverlay(
  canvas: HTMLCanvasElement,
  port: Viewport,
  layout: Layout,
  groups: Label[],
) {
  canvas.width = port.width * devicePixelRatio;
  canvas.height = port.height * devicePixelRatio;
  const context = canvas.getContext("2d") as Context;
  context.scale(devicePixelRatio, devicePixelRatio);
  const at = (x: number, y: number) =>
    [port.x(toUnit(layout.x, x)), port.y(toUnit(layout.y, y))] as const;

  const { segments, labels } = layout.guide;
  context.beginPath();
  for (const [x0, y0, x1, y1] of segments) {
    context.moveTo(...at(x0, y0));
    context.lineTo(...at(x1, y1));
  }
  context.strokeStyle = segments.length > 200 ? "#8b95a1" : INK;
  context.lineWidth = segments.length > 200 ? 0.6 : 1.5;
  context.stroke();

  const write = writer(context);
  const name = (text: string, x: number, y: number) => {
    const shown = clip(text, 24);
    const half = halfWidth(context, shown);
    const inView = x >= 0 && x <= port.width;
    write(shown, inView ? Math.max(half, Math.min(x, port.width - half)) : x, y);
  };
  if (layout.ticks) drawAxes(context, port, layout);
  context.fillStyle = INK;
  context.font = font(12, 700);
  for (const [x, y, text] of labels) {
    const [left, top] = at(x, y);
    context.beginPath();
    context.arc(left, top, 4, 0, 2 * Math.PI);
    Object.assign(context, { strokeStyle: "white", lineWidth: 3 });
    context.stroke();
    context.fill();
    name(text, left, top - 13);
  }
  context.font = font(11, 600);
  for (const [x, y, text] of groups) name(text, port.x(x), port.y(y));
}

const halfWidth = (context: Context, text: string) => context.measureText(text).width / 2 + 3;

/** A function that writes centred text with a white rim, unless it would cover earlier text. */
function writer(context: Context) {
  const taken: [x: number, y: number, half: number][] = [];
  return (text: string, x: number, y: number) => {
    const half = halfWidth(context, text);
    if (taken.some(([a, b, c]) => Math.abs(a - x) < c + half && Math.abs(b - y) < 13)) return;
    taken.push([x, y, half]);
    Object.assign(context, { textAlign: "center", textBaseline: "middle", lineJoin: "round" });
    Object.assign(context, { strokeStyle: "white", lineWidth: 4 });
    context.strokeText(text, x, y);
    context.fillText(text, x, y);
  };
}

function drawAxes(context: Context, port: Viewport, { x, y }: Layout) {
  const { width, height } = port;
  drawAxis(context, x, port.x, width, height - 26, height - 9);
  context.save();
  context.translate(0, height);
  context.rotate(-Math.PI / 2);
  drawAxis(context, y, (position) => height - port.y(position), height, 26, 10);
  context.restore();
}

/** One axis from left to right, with its ticks on one line and its title on another. */
function drawAxis(
  context: Context,
  axis: Axis,
  toPixel: (position: number) => number,
  length: number,
  tickLine: number,
  titleLine: number,
) {
  const { variable, domain } = axis;
  const [start, end] = [toPixel(-1), toPixel(1)];
  const valueAt = (pixel: number) =>
    domain[0] + ((pixel - start) / (end - start)) * (domain[1] - domain[0]);
  const marks: [number, string][] =
    variable.categories?.map((name, group) => [group, clip(name, 14)]) ??
    ticks(valueAt(40), valueAt(length - 16), length / 90).map((value) => [value, number(value)]);

  const write = writer(context);
  Object.assign(context, { fillStyle: FAINT, font: font(10) });
  for (const [value, text] of marks) write(text, toPixel(toUnit(axis, value)), tickLine);
  Object.assign(context, { fillStyle: INK, font: font(11, 600) });
  write(clip(short(variable), length / 8), length / 2, titleLine);
}
