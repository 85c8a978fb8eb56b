import { render } from "preact";
import { useState } from "preact/hooks";
import { countOf, manifest, type TestedKind } from "./data/manifest";
import { Details } from "./details/Details";
import { Maps } from "./map/Maps";
import { clearSelection } from "./state/selection";
import { keepInAddress, openTab, tabs, view } from "./state/view";
import { Button, Switch } from "./ui/controls";
import { plural } from "./ui/format";
import { Cells } from "./views/Cells";
import { Components } from "./views/Components";
import { Genes } from "./views/Genes";
import { Methods } from "./views/Methods";
import { Results } from "./views/Results";

function Header() {
  const [methods, setMethods] = useState(false);
  const { signatures, genes } = manifest.shelves;
  const contents = [
    plural(manifest.nCells, "cell"),
    plural(signatures.names.length, "signature"),
    plural(countOf(genes), "gene"),
  ];
  return (
    <header class="top">
      <span class="brand">VISION</span>
      <h1>{manifest.title}</h1>
      <span class="contents">{contents.join(" · ")}</span>
      <span class="spacer" />
      {manifest.leftOut.length > 0 && (
        <Button onClick={() => setMethods(true)}>Some data were left out</Button>
      )}
      <Button onClick={() => setMethods(true)}>Methods</Button>
      {methods && <Methods onClose={() => setMethods(false)} />}
    </header>
  );
}

function Lists() {
  const tab = view.tab.value;
  const other = { genes: <Genes />, components: <Components />, cells: <Cells /> }[tab];
  return (
    <nav class="lists" aria-label="Tables">
      <Switch label="View" options={tabs} value={tab} onChange={openTab} />
      {other ?? <Results key={tab} kind={tab as TestedKind} />}
    </nav>
  );
}

addEventListener("keydown", ({ key, target }) => {
  const typing = target instanceof Element && target.closest("input, select, dialog");
  if (key === "Escape" && !typing) clearSelection();
});
keepInAddress();
render(
  <>
    <Header />
    <Lists />
    <Maps />
    <Details />
  </>,
  document.getElementById("app") as HTMLElement,
);
