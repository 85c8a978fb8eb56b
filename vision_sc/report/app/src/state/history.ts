/** Each step is an entry in the browser's history, so that Back undoes it and a reload keeps it. */
import { batch, effect } from "@preact/signals";
import { hold, reference, selection } from "./selection";
import { fromAddress, toAddress, whole } from "./view";

/** A run of changes to one of these, such as a drag or a typed word, is a single step. */
const GRADUAL = ["cameras", "query", "name"];

const snapshot = (): Record<string, unknown> => ({
  ...whole.value,
  // Making a panel the active one is no step of its own.
  active: null,
  sides: [selection.value?.id, reference.value?.id],
  name: selection.value?.name,
});

export function keepHistory() {
  let [before, lastChange] = [snapshot(), ""];

  function restore() {
    batch(() => {
      whole.value = fromAddress();
      hold(history.state?.selection ?? null, history.state?.reference);
    });
    [before, lastChange] = [snapshot(), ""];
  }
  function record(now: Record<string, unknown>) {
    const differs = (key: string) => JSON.stringify(now[key]) !== JSON.stringify(before[key]);
    const change = Object.keys(now).filter(differs).join();
    const isStep = change && !(change === lastChange && GRADUAL.includes(change));
    const state = { selection: selection.value, reference: reference.value };
    history[isStep ? "pushState" : "replaceState"](state, "", toAddress(whole.value));
    [before, lastChange] = [now, change || lastChange];
  }

  restore();
  addEventListener("popstate", restore);
  effect(() => {
    // Browsers limit how often the address may change, and a drag changes the view every frame.
    const timer = setTimeout(record, 120, snapshot());
    return () => clearTimeout(timer);
  });
}
