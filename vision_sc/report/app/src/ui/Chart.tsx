import { type PlotOptions, plot } from "@observablehq/plot";
import { useLayoutEffect } from "preact/hooks";
import type { Cell } from "../data/manifest";
import { Button } from "./controls";
import { download, downloadCsv } from "./download";
import { useSize } from "./hooks";
import { font, widthOf, wrap } from "./text";

export interface Drawing {
  /** `room` is the most pixels that a label may take. */
  options(room: number): PlotOptions;
  /** The label of a colour bar to put below the plot. */
  ramp?: string;
  /** Names and their colours, to put below the plot. */
  keys?: [name: string, color: string][];
  /** The numbers behind the plot, under a row of headings. */
  table: Cell[][];
}

const STYLE = { fontFamily: "system-ui, sans-serif", fontSize: "11px", color: "#263238" };
const [EXPORT_WIDTH, LINE] = [620, 17];

function svg(
  tag: string,
  attributes: Record<string, string | number>,
  ...children: (Node | string)[]
) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

function paragraph(text: string, width: number, face: string) {
  const lines = wrap(text, width, face).map((line, i) =>
    svg("text", { y: 13 + LINE * i, style: `font: ${face}` }, line),
  );
  return svg("svg", { width, height: LINE * lines.length + 6 }, ...lines);
}

function swatches(keys: [string, string][], width: number) {
  let [x, y] = [0, 0];
  const parts = keys.flatMap(([name, fill]) => {
    const length = 26 + widthOf(name);
    if (x && x + length > width) [x, y] = [0, y + LINE];
    x += length;
    return [
      svg("rect", { x: x - length, y: y + 4, width: 10, height: 10, fill }),
      svg("text", { x: x - length + 14, y: y + 13, style: `font: ${font(11)}` }, name),
    ];
  });
  return svg("svg", { width, height: y + LINE }, ...parts);
}

/** The plot and its keys, each an SVG element. */
function parts({ options, ramp, keys }: Drawing, title: string, width: number, room: number) {
  const chart = plot({ ...options(room), width, style: STYLE, ariaLabel: title });
  const bar =
    ramp &&
    chart.legend("color", { label: ramp, width: 260, marginLeft: 8, marginRight: 8, ticks: 5 });
  return [chart, ...(bar ? [bar] : []), ...(keys ? [swatches(keys, width)] : [])];
}

/** Draw the chart again with room for whole labels, between its title and its caption. */
function exportImage(title: string, drawing: Drawing, caption: string) {
  const stack = [
    paragraph(title, EXPORT_WIDTH, font(13, 600)),
    ...parts(drawing, title, EXPORT_WIDTH, EXPORT_WIDTH / 2),
    paragraph(caption, EXPORT_WIDTH, font(11)),
  ];
  let height = 8;
  for (const part of stack) {
    part.setAttribute("x", "8");
    part.setAttribute("y", String(height));
    height += Number(part.getAttribute("height"));
  }
  const image = svg(
    "svg",
    { width: EXPORT_WIDTH + 16, height, style: "background: white" },
    ...stack,
  );
  const text = new XMLSerializer().serializeToString(image);
  download(title, "svg", new Blob([text], { type: "image/svg+xml" }));
}

interface Props {
  title: string;
  /** The variable that the chart is of, for the names of exported files. */
  subject: string;
  drawing: Drawing;
  caption?: string;
}

export function Chart({ title, subject, drawing, caption = "" }: Props) {
  const [holder, { width }] = useSize<HTMLDivElement>();
  useLayoutEffect(() => {
    if (width) holder.current?.replaceChildren(...parts(drawing, title, width, 0.42 * width));
  }, [drawing, width]);

  const name = `${subject}: ${title}`;
  return (
    <section class="card" aria-label={title}>
      <header>
        <h3>{title}</h3>
        <Button label={`Export ${title} as CSV`} onClick={() => downloadCsv(name, drawing.table)}>
          CSV
        </Button>
        <Button
          label={`Export ${title} as an image`}
          onClick={() => exportImage(name, drawing, caption)}
        >
          SVG
        </Button>
      </header>
      <div class="chart" ref={holder} />
      {caption && <p class="note">{caption}</p>}
    </section>
  );
}
