import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Program, Result } from "../data/results";
import { load } from "../data/variables";
import { colorBy } from "../map/colors";
import { layoutOf } from "../map/layout";
import { paint } from "../map/paint";
import { HOME, Viewport } from "../map/viewport";
import { axesOf, subject, updatePanel, view } from "../state/view";
import { Name, Problem } from "../ui/controls";
import { plural, probability, short } from "../ui/format";
import { useAsync, useSeen } from "../ui/hooks";
import { Opposite } from "../views/shared";
import { changes, resembles, whereHigh } from "./story";

const [MAP_SIZE, MAP_CELLS] = [92, 20_000];
const [TOP_GENES, TOP_SIGNATURES] = [5, 2];

/** The first panel's map, small, in the program's colours. */
function SmallMap({ program, seen }: { program: Program; seen: boolean }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const axes = axesOf(view.panels.value[0]);
  const { value } = useAsync(async () => {
    if (!seen) return null;
    const [layout, scores] = await Promise.all([layoutOf(axes), load(program.id)]);
    const order = layout.order.subarray(0, MAP_CELLS);
    return { layout: { ...layout, order, ticks: false }, coloring: colorBy(scores, false) };
  }, [axes, seen]);
  useLayoutEffect(() => {
    if (!value || !canvas.current) return;
    const port = new Viewport(MAP_SIZE, MAP_SIZE, value.layout, HOME, 2);
    paint(canvas.current, port, value, {
      scale: Math.max(2, devicePixelRatio),
      bare: true,
    });
  }, [value]);
  return <canvas ref={canvas} style={{ width: `${MAP_SIZE}px`, height: `${MAP_SIZE}px` }} />;
}

function Hits({ hits }: { hits: Result[] }) {
  return (
    <ul>
      {hits.map((hit) => (
        <li key={hit.id}>
          <button
            type="button"
            aria-current={hit.id === subject.value?.id}
            onClick={() => updatePanel({ color: hit.id })}
          >
            <Name text={short(hit)} />
            {hit.opposite && <Opposite of="program" />}
            {hit.flags && (
              <span class="flag" title={hit.flags}>
                ⚑
              </span>
            )}
            <small>FDR {probability(hit.fdr)}</small>
          </button>
        </li>
      ))}
    </ul>
  );
}

/** A program at a glance. `hits` are the signatures whose pattern it drives. */
export function Card({ program, hits }: { program: Program; hits: Result[] }) {
  const [root, seen] = useSeen<HTMLElement>();
  const [open, setOpen] = useState(false);
  const groupby = view.groupby.value;
  const chosen = program.id === subject.value?.id;
  const story = useAsync(
    async () => (seen ? Promise.all([whereHigh(program, groupby), changes(program)]) : null),
    [seen, groupby],
  );
  useLayoutEffect(() => {
    if (chosen) root.current?.scrollIntoView({ block: "nearest" });
  }, []);

  const rest = program.top.length && program.n_genes - Math.min(TOP_GENES, program.top.length);
  const [high, changed = []] = story.value ?? [];
  const facts = [
    ["High in", high],
    ["Resembles", resembles(program, TOP_SIGNATURES)],
    ...changed,
  ].filter(([, text]) => text);
  return (
    <article
      ref={root}
      class="program"
      aria-label={program.name}
      aria-current={chosen}
      aria-busy={story.pending}
    >
      <button type="button" onClick={() => updatePanel({ color: program.id })}>
        <SmallMap program={program} seen={seen} />
        <span>
          <b>{program.top.slice(0, TOP_GENES).join(", ") || program.name}</b>
          {rest > 0 && <small> +{rest}</small>}
          {facts.map(([label, text]) => (
            <span key={label} class="fact">
              <small>{label}</small> <Name text={text ?? ""} />
            </span>
          ))}
        </span>
      </button>
      {story.error && <Problem>{story.error.message}</Problem>}
      {hits.length > 0 && (
        <button type="button" class="fold" aria-expanded={open} onClick={() => setOpen(!open)}>
          {open ? "▾" : "▸"} {plural(hits.length, "signature")} with this pattern
        </button>
      )}
      {open && <Hits hits={hits} />}
    </article>
  );
}
