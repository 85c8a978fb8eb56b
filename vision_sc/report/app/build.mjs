// Bundle the app, with the licences of everything in it: node build.mjs [folder]
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";

const folder = process.argv[2] ?? "../static";
// The oldest browsers that docs/report.md promises. tsconfig.json keeps newer functions out.
const target = ["chrome98", "edge98", "firefox98", "safari15.4"];
const common = { bundle: true, minify: true, target, legalComments: "none" };

const worker = await build({ ...common, entryPoints: ["src/rank/worker.ts"], write: false });
mkdirSync(folder, { recursive: true });
const { metafile } = await build({
  ...common,
  entryPoints: [
    { in: "src/main.tsx", out: "app" },
    { in: "src/style/index.css", out: "app" },
  ],
  outdir: folder,
  metafile: true,
  define: { WORKER_SOURCE: JSON.stringify(worker.outputFiles[0].text) },
});

const bundled = new Set(
  Object.values(metafile.outputs)
    .flatMap((output) => Object.entries(output.inputs))
    .filter(([, input]) => input.bytesInOutput > 0)
    .flatMap(([path]) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []),
);

const notices = [...bundled].sort().map((root) => {
  const { name, version, license, author } = JSON.parse(readFileSync(join(root, "package.json")));
  const file = readdirSync(root).find((entry) => /^licen[cs]e/i.test(entry));
  const text = file ? readFileSync(join(root, file), "utf8") : `By ${author?.name ?? author}.`;
  return `${name} ${version} (${license})\n\n${text.replaceAll("\r", "").trim()}\n`;
});
writeFileSync(join(folder, "LICENSES.txt"), notices.join(`\n${"-".repeat(72)}\n\n`));
