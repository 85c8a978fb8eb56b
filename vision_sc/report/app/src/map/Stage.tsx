import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { type Camera, moveCamera, update, view } from "../state/view";
import { Button } from "../ui/controls";
import { useSize } from "../ui/hooks";
import { moving, useGestures } from "./gestures";
import { Sides } from "./Legend";
import { Markers } from "./Markers";
import { paint, type Scene } from "./paint";
import { HOME, Viewport } from "./viewport";

/** While the map moves, it shows no more cells than can be drawn in a frame. */
const MOVING_CELLS = 100_000;

/** The cells of one panel, with what is drawn over them. */
export function Stage({ scene, axes }: { scene: Scene; axes: string }) {
  const { layout, coloring } = scene;
  const [box, { width, height }] = useSize<HTMLDivElement>();
  const canvas = useRef<HTMLCanvasElement>(null);
  const [drawn, setDrawn] = useState<Scene | null>(null);

  const camera = view.cameras.value[axes] ?? HOME;
  const port = useMemo(
    () => (width && height ? new Viewport(width, height, layout, camera) : null),
    [width, height, layout, camera],
  );
  const look = (next: Camera) => moveCamera(axes, next);
  const { handlers, outline, cursor } = useGestures(canvas, port, layout, look);

  const limit = layout.order.length > MOVING_CELLS && moving.value ? MOVING_CELLS : undefined;
  useLayoutEffect(() => {
    if (!port || !canvas.current) return;
    paint(canvas.current, port, scene, { limit });
    setDrawn(scene);
  }, [port, scene, limit]);

  const [x, y, zoom] = camera;
  const step = 0.2 / zoom;
  const moves: Record<string, Camera> = {
    "+": [x, y, zoom * 1.5],
    "=": [x, y, zoom * 1.5],
    "-": [x, y, zoom / 1.5],
    "0": HOME,
    ArrowLeft: [x - step, y, zoom],
    ArrowRight: [x + step, y, zoom],
    ArrowUp: [x, y + step, zoom],
    ArrowDown: [x, y - step, zoom],
  };
  function onKeyDown(event: KeyboardEvent) {
    if (!moves[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    look(moves[event.key]);
  }

  return (
    <div class="stage" ref={box} aria-busy={drawn !== scene}>
      <canvas
        ref={canvas}
        style={{ cursor, width: `${width}px`, height: `${height}px` }}
        tabIndex={0}
        aria-label={`Cells coloured by ${coloring.variable.name}. Arrow keys move, + and - zoom, 0 resets.`}
        onKeyDown={onKeyDown}
        {...handlers}
      />
      {outline && (
        <svg class="lasso" aria-hidden="true">
          <polygon points={outline.join(" ")} />
        </svg>
      )}
      <Sides />
      {port && <Markers scene={scene} port={port} />}
      <div class="zoom">
        <Button icon="add" label="Zoom in" onClick={() => look(moves["+"])} />
        <Button icon="minus" label="Zoom out" onClick={() => look(moves["-"])} />
        <Button icon="fit" label="Show all cells" onClick={() => look(HOME)} />
        {view.groupby.value && !coloring.variable.categories && (
          <Button
            icon="text"
            label={`${view.labels.value ? "Hide" : "Show"} the names of ${view.groupby.value}`}
            onClick={() => update({ labels: !view.labels.value })}
          />
        )}
      </div>
    </div>
  );
}
