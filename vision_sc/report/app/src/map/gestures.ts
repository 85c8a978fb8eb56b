/** Move, zoom, hover, click and lasso, with a mouse or with fingers. */
import { signal } from "@preact/signals";
import { pointer, select as wrap } from "d3-selection";
import { type D3ZoomEvent, zoom } from "d3-zoom";
import type { RefObject } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { hovered, select } from "../state/selection";
import { type Camera, update } from "../state/view";
import type { Layout, Point } from "./layout";
import { cellsInside, pickAt } from "./pick";
import type { Viewport } from "./viewport";

export const lassoing = signal(false);
/** Whether a map is being dragged or zoomed right now. */
export const moving = signal(false);

const wantsLasso = (event: MouseEvent) => lassoing.value || event.shiftKey;
const wantsMore = (event: MouseEvent) => event.ctrlKey || event.metaKey;

/** Returns the canvas' handlers, and the outline of a lasso that is being drawn. */
export function useGestures(
  canvas: RefObject<HTMLCanvasElement | null>,
  port: Viewport | null,
  layout: Layout,
  look: (camera: Camera) => void,
) {
  const [outline, setOutline] = useState<Point[] | null>(null);
  const [overBranch, setOverBranch] = useState(false);
  const zoomer = useMemo(
    () =>
      zoom<HTMLCanvasElement, unknown>()
        .scaleExtent([0.25, 1000])
        .clickDistance(4)
        .filter((event) => event.type === "wheel" || !(event.button || wantsLasso(event))),
    [],
  );
  useLayoutEffect(() => {
    if (canvas.current) wrap(canvas.current).call(zoomer).on("dblclick.zoom", null);
  }, []);
  useLayoutEffect(() => {
    if (!port || !canvas.current) return;
    zoomer.on("zoom end", ({ type, transform }: D3ZoomEvent<HTMLCanvasElement, unknown>) => {
      moving.value = type === "zoom";
      if (type === "zoom") look(port.cameraOf(transform));
    });
    // This is where d3-zoom keeps its state. Its own setter would echo the change back.
    wrap(canvas.current).property("__zoom", port.transform);
  }, [port]);

  const isLasso = (points: Point[] | null): points is Point[] => !!points && points.length > 2;
  const handlers = {
    onPointerDown(event: PointerEvent) {
      if (event.button || !wantsLasso(event)) return;
      canvas.current?.setPointerCapture(event.pointerId);
      setOutline([pointer(event)]);
    },
    onPointerMove(event: PointerEvent) {
      const [x, y] = pointer(event);
      if (outline) {
        const [lastX, lastY] = outline[outline.length - 1];
        if (Math.hypot(x - lastX, y - lastY) > 4) setOutline([...outline, [x, y]]);
      } else if (port && !event.buttons) {
        const { cell, clade } = pickAt(port, layout, [x, y]);
        hovered.value = cell;
        setOverBranch(!!clade);
      }
    },
    onPointerUp(event: PointerEvent) {
      setOutline(null);
      if (port && isLasso(outline))
        select("Lasso", cellsInside(port, layout, outline), wantsMore(event));
      else if (outline) choose(event);
    },
    onPointerCancel: () => setOutline(null),
    onPointerLeave() {
      hovered.value = null;
    },
    // d3-zoom withholds the click that ends a drag.
    onClick: (event: MouseEvent) => wantsLasso(event) || choose(event),
  };
  function choose(event: MouseEvent) {
    if (!port) return;
    const { cell, clade } = pickAt(port, layout, pointer(event));
    if (clade) select("Clade", clade, event.shiftKey || wantsMore(event));
    else if (cell !== null) update({ cell });
  }
  return { handlers, outline, cursor: lassoing.value ? "crosshair" : overBranch ? "pointer" : "" };
}
