/** What can be said of a program in words: where it is high, and how it changes. */
import { deviation, group } from "d3-array";
import { comparedIn } from "../data/comparisons";
import type { Enriched, Program } from "../data/results";
import { grouping, groupings, load, type Variable } from "../data/variables";
import { groupsOf, mean, valuesIn } from "../details/groups";
import { known, short } from "../ui/format";

/** A group counts as high when its mean is this many standard deviations above all cells'. */
const HIGH = 0.5;
const MAX_NAMED = 3;

const listed = (names: string[]) =>
  names.slice(0, MAX_NAMED).join(", ") +
  (names.length > MAX_NAMED ? ` and ${names.length - MAX_NAMED} more` : "");

/** Columns with a few groups are usually the study's conditions, and always worth a word. */
const CONDITIONS = groupings.filter(({ categories }) => categories && categories.length <= 3);

/** A smaller group of such a column is rather an oddity, such as the doublets. */
const CONDITION_SHARE = 0.1;

/** The groups where the program is high, highest first. */
export async function whereHigh(program: Variable, groupby: string): Promise<string> {
  const [scores, [everyone]] = await Promise.all([load(program.id), groupsOf("")]);
  const all = valuesIn(scores, everyone);
  const bar = mean(all) + HIGH * (deviation(all) ?? 0);
  const columns = new Set([grouping(groupby) ?? [], CONDITIONS.slice(0, 2)].flat());
  const phrases = [...columns].map(async ({ name: column }) => {
    const high = (await groupsOf(column))
      .filter(({ cells }) => column === groupby || cells.length > CONDITION_SHARE * all.length)
      .map((one) => ({ name: one.name, level: mean(valuesIn(scores, one)) }))
      .filter(({ level }) => level > bar)
      .sort((a, b) => b.level - a.level)
      .map(({ name }) => name);
    const plain = column === groupby && high.every((name) => !/^(\d+|true|false)$/i.test(name));
    return high.length ? `${plain ? "" : `${column} = `}${listed(high)}` : "";
  });
  return (await Promise.all(phrases)).filter(Boolean).join("; ");
}

/** INTERFERON_GAMMA_RESPONSE reads better as "interferon gamma response". */
function inWords(signature: Enriched): string {
  const name = short(signature);
  const words = /^[^a-z]+_[^a-z]+$/.test(signature.name)
    ? name.toLowerCase().replaceAll("_", " ")
    : name;
  return signature.sign < 0 ? `${words} (its down genes)` : words;
}

/** Three shared genes can reach an FDR of 0.05, and are too few to name a program by. */
const CLEAR_OVERLAP = 0.001;

/** The signatures that share most with the program. */
export const resembles = ({ enriched }: Program, n: number) =>
  enriched
    .filter(({ fdr }) => fdr < CLEAR_OVERLAP)
    .slice(0, n)
    .map(inWords)
    .join("; ");

/** For each pair of conditions, its name and the groups in which the program changes. */
export async function changes(program: Variable): Promise<[string, string][]> {
  return (await comparedIn(program)).flatMap(({ comparison, effects }) =>
    [...group(effects, ({ condition }) => condition)].map(([condition, rows]): [string, string] => {
      const tested = rows.filter(({ fdr }) => known(fdr));
      const say = (word: string, sign: number) => {
        const groups = tested
          .filter(({ hit, effect }) => hit && sign * effect > 0)
          .map((row) => row.group);
        if (!groups.length) return [];
        if (!comparison.within) return word;
        return `${word} in ${groups.length > 2 ? `${groups.length} of ${tested.length} groups` : listed(groups)}`;
      };
      const found = [say("▲ higher", 1), say("▼ lower", -1)].flat().join(", ");
      return [
        `${condition} vs ${comparison.reference}`,
        found || (tested.length ? "no clear change" : "not tested"),
      ];
    }),
  );
}
