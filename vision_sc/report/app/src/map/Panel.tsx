import { useMemo, useRef, useState } from "preact/hooks";
import { manifest } from "../data/manifest";
import { load, loadGrouping } from "../data/variables";
import { highlight } from "../state/selection";
import { axesOf, closePanel, mapAxes, mapOf, update, updatePanel, view } from "../state/view";
import { asOptions, Button, Problem, Select } from "../ui/controls";
import { useAsync } from "../ui/hooks";
import { VariablePicker } from "../ui/VariablePicker";
import { colorBy } from "./colors";
import { exportMap } from "./image";
import { Legend } from "./Legend";
import { layoutOf } from "./layout";
import { Stage } from "./Stage";
import { HOME } from "./viewport";

const MAPS = [
  ...asOptions(manifest.maps.map(({ name }) => name)),
  { key: "", label: "Choose axes…" },
];

/** One map: its controls, its cells and its legend. */
export function Panel({ index }: { index: number }) {
  const panels = view.panels.value;
  const panel = panels[index];
  const [axes, ranks] = [axesOf(panel), view.ranks.value];
  const labels = view.labels.value ? view.groupby.value : "";
  const [choosing, setChoosing] = useState(false);
  const map = choosing ? undefined : mapOf(panel);
  const root = useRef<HTMLElement>(null);

  const { value, error, pending } = useAsync(async () => {
    const [layout, variable] = await Promise.all([layoutOf(axes), load(panel.color)]);
    const coloring = colorBy(variable, ranks);
    const named = variable.categories ? variable : await loadGrouping(labels);
    performance.mark("map-data");
    return { axes, layout, coloring, named };
  }, [axes, panel.color, ranks, labels]);
  const scene = useMemo(
    () => value && { ...value, highlight: highlight.value },
    [value, highlight.value],
  );

  const namedByAxis =
    scene?.coloring.variable.categories && [panel.x, panel.y].includes(panel.color);

  function chooseMap(name: string) {
    const chosen = manifest.maps.find((other) => other.name === name);
    setChoosing(!chosen);
    if (chosen) updatePanel(mapAxes(chosen), index);
  }
  function saveImage() {
    const stage = root.current?.querySelector<HTMLElement>(".stage");
    if (!stage || !scene) return;
    const { coloring, layout } = scene;
    const where = map?.name ?? `${layout.y.variable.name} against ${layout.x.variable.name}`;
    const camera = view.cameras.value[axes] ?? HOME;
    const shape = (camera[2] === 1 && layout.aspect) || stage.clientWidth / stage.clientHeight;
    exportMap(`${coloring.variable.name} on ${where}`, scene, camera, shape);
  }
  const picker = (label: string, part: "x" | "y" | "color") => (
    <VariablePicker
      label={label}
      id={panel[part]}
      onPick={(id) => updatePanel({ [part]: id }, index)}
    />
  );

  return (
    <section
      ref={root}
      class="panel"
      aria-label={`Panel ${index + 1}`}
      aria-current={panels.length > 1 && index === view.active.value}
      aria-busy={pending}
      onPointerDown={() => update({ active: index })}
      onFocusIn={() => update({ active: index })}
    >
      <header>
        <Select bare label="Map" options={MAPS} value={map?.name ?? ""} onChange={chooseMap} />
        {picker("Colour", "color")}
        <Button icon="download" label="Export the map as an image" onClick={saveImage} />
        {panels.length > 1 && (
          <Button icon="close" label="Close this panel" onClick={() => closePanel(index)} />
        )}
      </header>
      {!map && (
        <header>
          {picker("X", "x")}
          {picker("Y", "y")}
        </header>
      )}
      {error && <Problem>{error.message}</Problem>}
      {scene && <Stage scene={scene} axes={scene.axes} />}
      {!namedByAxis && <Legend coloring={scene?.coloring} />}
    </section>
  );
}
