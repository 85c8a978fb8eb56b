import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

export interface Async<Value> {
  /** While `pending`, this is still the answer for the previous inputs. */
  value?: Value;
  error?: Error;
  pending: boolean;
}

/** Run `work` whenever one of `inputs` changes. Answers that come too late are dropped. */
export function useAsync<Value>(
  work: (signal: AbortSignal) => Promise<Value>,
  inputs: unknown[],
): Async<Value> {
  const [state, setState] = useState<{ value?: Value; error?: Error; inputs?: unknown[] }>({});
  useLayoutEffect(() => {
    const control = new AbortController();
    work(control.signal).then(
      (value) => control.signal.aborted || setState({ value, inputs }),
      (error) => control.signal.aborted || setState({ error, inputs }),
    );
    return () => control.abort();
  }, inputs);
  const pending = !state.inputs?.every((input, i) => Object.is(input, inputs[i]));
  return { value: state.value, error: pending ? undefined : state.error, pending };
}

/** A ref, and whether the element that it is put on has been in sight. */
export function useSeen<Target extends HTMLElement>() {
  const ref = useRef<Target>(null);
  const [seen, setSeen] = useState(false);
  useLayoutEffect(() => {
    const observer = new IntersectionObserver((entries) => {
      if (entries.some(({ isIntersecting }) => isIntersecting)) setSeen(true);
    });
    if (ref.current) observer.observe(ref.current);
    return () => observer.disconnect();
  }, []);
  return [ref, seen] as const;
}

/** A ref, and the size of the element that it is put on. */
export function useSize<Target extends HTMLElement>() {
  const ref = useRef<Target>(null);
  const [size, setSize] = useState({ width: 0, height: 0 });
  useEffect(() => {
    const observer = new ResizeObserver(([{ contentRect }]) =>
      setSize({ width: Math.floor(contentRect.width), height: Math.floor(contentRect.height) }),
    );
    if (ref.current) observer.observe(ref.current);
    return () => observer.disconnect();
  }, []);
  return [ref, size] as const;
}
