import type { Kind } from "../data/manifest";
import { programs, type Result, strength } from "../data/results";
import type { Variable } from "../data/variables";
import { resembles } from "../programs/story";
import { graph, resultOf, shown } from "../state/view";
import { fixed, known, probability, short } from "../ui/format";
import { clip } from "../ui/text";

const COLOURED_BY: Record<Kind, string> = {
  programs: "its score for the program",
  signatures: "its score for",
  genes: "its expression of",
  external: "its outside score for",
  proteins: "its level of",
  obs: "its value of",
  axes: "its value of",
};

const what = ({ kind, categories }: Variable) => (categories ? "its group in" : COLOURED_BY[kind]);

function verdict(result: Result): string {
  const { kind, hit, fdr, reason, concordance } = result;

  if (!known(fdr)) return reason ? `It was not tested: ${reason}.` : "";
  const more = hit ? "more" : "no more clearly";
  if (known(concordance)) {
    return `Its genes vary together ${more} than random genes do (FDR ${probability(fdr)}).`;
  }
  const numbers = `${known(result.c_prime) ? "C′" : "Cramér’s V"} ${fixed(strength(result))}, FDR ${probability(fdr)}`;
  const chance = kind === "signatures" ? "random gene sets do" : "shuffled values do";
  return `It follows the ${graph.value?.label.toLowerCase()} ${more} than ${chance} (${numbers}).`;
}

/** A sentence on what the active panel shows. Its height is fixed, so the maps never move. */
export function Headline() {
  const variable = shown.value;
  const result = variable && resultOf(variable);
  const program = programs.find(({ id }) => id === variable?.id);
  const alike = program && resembles(program, 1);
  return (
    <p class="headline" role="status">
      {variable && (
        <>
          Each dot is a cell, coloured by {what(variable)}{" "}
          <b title={variable.name}>{clip(short(variable), 44)}</b>.{" "}
          {program
            ? `Yellow cells express its genes most.${alike && ` It resembles “${clip(alike, 44)}”.`}`
            : result && verdict(result)}
        </>
      )}
    </p>
  );
}
