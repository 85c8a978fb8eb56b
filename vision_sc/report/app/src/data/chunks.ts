/** Fetch chunks. Those of a folder are scripts, which a page on file:// is allowed to load. */
import { unpack } from "./codec";
import { manifest } from "./manifest";
import { remember } from "./remember";

const arrived = new WeakMap<object, string>();
// The text is a comment in a function, which the browser skips faster than it reads a string.
Object.assign(window, {
  visionChunk: (holder: () => void) =>
    arrived.set(
      document.currentScript ?? {},
      String(holder).slice("()=>{/*".length, -"*/}".length),
    ),
});

export function chunkText(chunk: number): Promise<string> {
  return new Promise((resolve, reject) => {
    if (manifest.folder === null) {
      resolve(document.getElementById(`chunk-${chunk}`)?.textContent ?? "");
      return;
    }
    const script = document.createElement("script");
    const file = `${manifest.folder}/${chunk}.js`;
    script.src = file;
    script.onload = script.onerror = () => {
      const text = arrived.get(script);
      script.remove();
      if (text) resolve(text);
      else reject(new Error(`Could not read ${file}. Keep the report's folder whole, and reload.`));
    };
    document.head.append(script);
  });
}

export const chunkBytes = remember(64, (chunk: number) => chunkText(chunk).then(unpack));

const parsed = remember(256, async (chunk: number) => new Response(await chunkBytes(chunk)).json());
export const chunkJson = <Value>(chunk: number): Promise<Value> => parsed(chunk);

export const cellNames = () => chunkJson<string[]>(manifest.cellNames);
