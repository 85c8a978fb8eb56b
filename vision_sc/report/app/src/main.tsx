import { type FunctionComponent, render } from "preact";
import { useState } from "preact/hooks";
import { manifest, type TestedKind } from "./data/manifest";
import { Details } from "./details/Details";
import { Maps } from "./map/Maps";
import { keepHistory } from "./state/history";
import { clearSelection } from "./state/selection";
import { openTab, tabs, view } from "./state/view";
import { Button, Switch } from "./ui/controls";
import { plural } from "./ui/format";
import { Grip } from "./ui/Grip";
import { Cells } from "./views/Cells";
import { Comparisons } from "./views/Comparisons";
import { Components } from "./views/Components";
import { Genes } from "./views/Genes";
import { Methods } from "./views/Methods";
import { Programs } from "./views/Programs";
import { Results } from "./views/Results";

function Header() {
  const [methods, setMethods] = useState(false);
  return (
    <header class="top">
      <span class="brand">VISION</span>
      <Switch label="View" options={tabs} value={view.tab.value} onChange={openTab} />
      <h1 title={manifest.title}>{manifest.title}</h1>
      <span class="contents">{plural(manifest.nCells, "cell")}</span>
      {manifest.leftOut.length > 0 && (
        <Button label="Some data were left out" onClick={() => setMethods(true)}>
          ⚑ Partial
        </Button>
      )}
      <Button onClick={() => setMethods(true)}>Methods</Button>
      {methods && <Methods onClose={() => setMethods(false)} />}
    </header>
  );
}

const VIEWS: Record<string, FunctionComponent> = {
  programs: Programs,
  comparisons: Comparisons,
  genes: Genes,
  components: Components,
  cells: Cells,
};

const app = document.getElementById("app") as HTMLElement;

/** The open tab, and the maps beside it. The comparisons need the maps' room too. */
function Body() {
  const tab = view.tab.value;
  const [View, wide] = [VIEWS[tab], tab === "comparisons"];
  return (
    <>
      <nav class={wide ? "lists wide" : "lists"} aria-label="Tables">
        {View ? <View /> : <Results key={tab} kind={tab as TestedKind} />}
        {!wide && (
          <Grip
            label="Drag to widen the list"
            onResize={(width) => app.style.setProperty("--lists", `${width}px`)}
          />
        )}
      </nav>
      {!wide && <Maps />}
    </>
  );
}

addEventListener("keydown", ({ key, target }) => {
  const typing = target instanceof Element && target.closest("input, select, dialog");
  if (key === "Escape" && !typing) clearSelection();
});
keepHistory();
render(
  <>
    <Header />
    <Body />
    <Details />
  </>,
  app,
);
