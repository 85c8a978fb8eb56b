import { unused } from "../data/results";
import { search } from "../data/search";
import { count } from "./format";

const MAX_SHOWN = 3;

/** Why the signatures that a search would have found are not there. */
export function NotScored({ query }: { query: string }) {
  const found = query.trim() ? search(unused, query) : [];
  return found.length ? (
    <div class="note unscored">
      {found.slice(0, MAX_SHOWN).map(({ name, reason }) => (
        <p key={name}>
          <b>{name}</b> was not scored: {reason}.
        </p>
      ))}
      {found.length > MAX_SHOWN && <p>Methods lists {count(found.length - MAX_SHOWN)} more.</p>}
    </div>
  ) : null;
}
