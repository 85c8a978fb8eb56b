/** Names that hold every word of the query, whatever the case and the punctuation between. */
export function search<Item extends { name: string }>(items: Item[], query: string): Item[] {
  const whole = query.trim().toLowerCase();
  if (!whole) return items;
  const words = whole.split(/[\s_]+/);
  const tiers: Item[][] = [[], [], []];
  for (const item of items) {
    const name = item.name.toLowerCase();
    if (words.every((word) => name.includes(word))) {
      tiers[name === whole ? 0 : name.startsWith(whole) ? 1 : 2].push(item);
    }
  }
  return tiers.flat();
}
