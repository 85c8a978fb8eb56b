/** Export a panel as a PNG file, with its title, its keys and the names of its axes. */

import type { Camera } from "../state/view";
import { download } from "../ui/download";
import { FAINT, font, INK, widest, wrap } from "../ui/text";
import { groupColor, NO_VALUE } from "./colors";
import { sideKeys } from "./Legend";
import { paint, type Scene } from "./paint";
import { Viewport } from "./viewport";

/** At this scale the map is 18 cm wide at 300 dots per inch. */
const [SCALE, SIZE] = [3, 700];
const [GAP, LINE, RAMP] = [16, 18, 160];
const TITLE = font(15, 600);

export function exportMap(title: string, scene: Scene, camera: Camera, shape: number) {
  const { coloring, layout } = scene;
  const { variable, ramp, blank } = coloring;
  const [width, height] = [SIZE, Math.round(SIZE / Math.max(0.7, Math.min(1.8, shape)))];
  const keys = (variable.categories ?? []).map((name, group) => [name, groupColor(group)]);
  if (blank) keys.push([blank, NO_VALUE]);
  keys.push(...sideKeys());

  const lines = wrap(title, width + RAMP - GAP, TITLE);
  const top = GAP + 20 * lines.length;
  const keysTop = top + (ramp ? 70 : 10);
  const perColumn = Math.floor((top + height - keysTop) / LINE);
  const column =
    Math.max(RAMP, 16 + widest([...keys.map(([name]) => name), ramp?.label ?? ""])) + GAP;
  const left = GAP + width + GAP;

  const [canvas, map] = [0, 1].map(() => document.createElement("canvas"));
  canvas.width = SCALE * (left + column * Math.max(1, Math.ceil(keys.length / perColumn)));
  canvas.height = SCALE * (top + height + GAP + 6);
  const context = canvas.getContext("2d") as CanvasRenderingContext2D;
  function box(color: string, ...where: [number, number, number, number]) {
    context.fillStyle = color;
    context.fillRect(...where);
  }
  function write(text: string, x: number, y: number, more = {}) {
    Object.assign(context, { fillStyle: INK, font: font(11), textAlign: "left", ...more });
    context.fillText(text, x, y);
  }

  box("white", 0, 0, canvas.width, canvas.height);
  context.scale(SCALE, SCALE);
  paint(map, new Viewport(width, height, layout, camera), scene, { scale: SCALE });
  context.drawImage(map, GAP, top, width, height);
  for (const [i, line] of lines.entries()) write(line, GAP, GAP + 10 + 20 * i, { font: TITLE });
  if (ramp) {
    const step = RAMP / ramp.colors.length;
    write(ramp.label, left, top + 16);
    for (const [i, color] of ramp.colors.entries())
      box(color, left + i * step, top + 24, step + 1, 10);
    write(ramp.low, left, top + 48);
    write(ramp.high, left + RAMP, top + 48, { textAlign: "right" });
  }
  keys.forEach(([name, color], i) => {
    const [x, y] = [left + column * Math.floor(i / perColumn), keysTop + LINE * (i % perColumn)];
    box(color, x, y, 10, 10);
    write(name, x + 16, y + 9);
  });
  if (!layout.ticks) {
    const style = { textAlign: "center", fillStyle: FAINT };
    write(layout.x.variable.name, GAP + width / 2, top + height + 12, style);
    context.rotate(-Math.PI / 2);
    write(layout.y.variable.name, -top - height / 2, 13, style);
  }
  canvas.toBlob((blob) => blob && download(title, "png", blob));
}
