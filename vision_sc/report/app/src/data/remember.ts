/** Remember the last `size` answers of `load`, but not its failures. */
export function remember<Value, Key = void>(size: number, load: (key: Key) => Promise<Value>) {
  const kept = new Map<Key, Promise<Value>>();
  return (key: Key): Promise<Value> => {
    const value = kept.get(key) ?? load(key);
    value.catch(() => kept.delete(key));
    kept.delete(key);
    kept.set(key, value);
    if (kept.size > size) kept.delete(kept.keys().next().value as Key);
    return value;
  };
}
