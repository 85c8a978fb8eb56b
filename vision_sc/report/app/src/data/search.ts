/** Find names as people type them: "NF-κB" is in TNFA_SIGNALING_VIA_NFKB, and so is "TNF-alpha". */

export const byName = new Intl.Collator("en", { numeric: true });

const GREEK = { α: "alpha", β: "beta", γ: "gamma", δ: "delta", ε: "epsilon", κ: "kappa" };
const LETTERS = new RegExp(`[${Object.keys(GREEK).join("")}]`, "g");
const SPELLED = new RegExp(Object.values(GREEK).join("|"), "g");

interface Spelling {
  /** In lower case, without punctuation or accents, and with Greek letters spelled out. */
  plain: string;
  /** The same, with a Latin letter for each Greek one. */
  brief: string;
}

function spell(text: string): Spelling {
  const plain = text
    .normalize("NFKD")
    .toLowerCase()
    .replace(LETTERS, (letter) => GREEK[letter as keyof typeof GREEK])
    .replace(/[^\p{L}\p{N}]/gu, "");
  return { plain, brief: plain.replace(SPELLED, (name) => name[0]) };
}

const spellings = new Map<string, Spelling>();

/** "alpha" alone must not find every name with an "a". */
const holds = (name: Spelling, word: Spelling) =>
  name.plain.includes(word.plain) || (word.brief.length > 2 && name.brief.includes(word.brief));

/** The items whose names hold every word of the query, the closest matches first. */
export function search<Item extends { name: string }>(items: Item[], query: string): Item[] {
  const typed = query.trim().toLowerCase();
  const whole = spell(typed);
  if (!whole.plain) return typed ? items.filter(({ name }) => name.includes(typed)) : items;
  const words = typed.split(/[\s_]+/).map(spell);
  const tiers: Item[][] = [[], [], [], [], []];
  for (const item of items) {
    const name = spellings.get(item.name) ?? spell(item.name);
    spellings.set(item.name, name);
    if (!holds(name, whole) && !words.every((word) => holds(name, word))) continue;
    const closeness = [
      item.name.toLowerCase() === typed,
      name.brief === whole.brief,
      name.plain.startsWith(whole.plain),
      holds(name, whole),
      true,
    ];
    tiers[closeness.indexOf(true)].push(item);
  }
  return tiers.flat();
}
