/** Draw what lies over the cells: a trajectory's or tree's lines, slides' frames, labels and axes. */
import { clip, clipTo, font, INK } from "../ui/text";
import { drawAxes } from "./axes";
import { groupLabels, toPixel } from "./layout";
import type { Scene } from "./paint";
import type { Viewport } from "./viewport";

type Context = CanvasRenderingContext2D;

export function drawOverlay(context: Context, port: Viewport, { layout, named }: Scene) {
  const at = (x: number, y: number) => toPixel(port, layout, x, y);
  const { segments, labels, slides } = layout.guide;
  context.beginPath();
  for (const [x0, y0, x1, y1] of segments) {
    context.moveTo(...at(x0, y0));
    context.lineTo(...at(x1, y1));
  }
  context.strokeStyle = segments.length > 200 ? "#8b95a1" : INK;
  context.lineWidth = segments.length > 200 ? 0.6 : 1.5;
  context.stroke();

  const write = writer(context, port);
  Object.assign(context, { fillStyle: INK, font: font(12, 700) });
  for (const { name, box } of slides.length > 1 ? slides : []) {
    const [[left, top], [right, bottom]] = [at(box[0], box[1]), at(box[2], box[3])];
    Object.assign(context, { strokeStyle: "#c6ced8", lineWidth: 1 });
    context.strokeRect(left, top, right - left, bottom - top);
    write(clipTo(name, right - left - 8, context.font), (left + right) / 2, top - 8);
  }
  for (const [x, y, text] of labels) {
    const [left, top] = at(x, y);
    context.beginPath();
    context.arc(left, top, 4, 0, 2 * Math.PI);
    Object.assign(context, { strokeStyle: "white", lineWidth: 3 });
    context.stroke();
    context.fill();
    write(clip(text, 24), left, top - 13);
  }
  context.font = font(11, 600);
  if (layout.ticks) return drawAxes(context, port, layout);
  for (const [x, y, text] of named ? groupLabels(layout, named) : []) {
    write(clip(text, 24), port.x(x), port.y(y));
  }
}

/** A function that writes centred text with a white rim, unless it would cover earlier text. */
function writer(context: Context, { width }: Viewport) {
  const taken: [x: number, y: number, half: number][] = [];
  return (text: string, wanted: number, y: number) => {
    const half = context.measureText(text).width / 2 + 3;
    const x =
      wanted >= 0 && wanted <= width ? Math.max(half, Math.min(wanted, width - half)) : wanted;
    if (taken.some(([a, b, c]) => Math.abs(a - x) < c + half && Math.abs(b - y) < 13)) return;
    taken.push([x, y, half]);
    Object.assign(context, { textAlign: "center", textBaseline: "middle", lineJoin: "round" });
    Object.assign(context, { strokeStyle: "white", lineWidth: 4 });
    context.strokeText(text, x, y);
    context.fillText(text, x, y);
  };
}
