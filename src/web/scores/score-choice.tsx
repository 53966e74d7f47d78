import { useLayoutEffect, useState } from 'preact/hooks';
import { changed, currentQuery, go } from '../address.js';
import { Select } from '../parts/filters.js';
import { OPERATORS, parseScoreFilter, scoreFilter } from './score.js';

/** The filter `score`: a name, and then what its number or label must be. */
export function ScoreChoice({ names = [] }: { names: readonly string[] | undefined }) {
  const { score = '' } = currentQuery();
  const given = parseScoreFilter(score);
  // What is being typed is no filter yet.
  const [{ operator, value }, setDraft] = useState(given);
  useLayoutEffect(() => setDraft(given), [score]);
  if (!score && names.length === 0) return null;

  function choose(operator: string, value: string): void {
    setDraft({ ...given, operator, value });
    const wanted = value.trim() ? given.name + operator + value.trim() : given.name;
    if (wanted !== score) go(changed({ score: wanted }));
  }
  const options = names.filter((name) => scoreFilter(name)).map((name) => [name, name] as const);
  return (
    <>
      <Select
        label="Score"
        options={[['', 'Any score'], ...options]}
        value={given.name}
        onChoose={(name) => go(changed({ score: name }))}
      />
      {score && (
        <span class="score-condition">
          <Select
            label="Comparison of the score"
            options={OPERATORS.map((one) => [one, one])}
            value={operator || '='}
            onChoose={(chosen) => choose(chosen, value)}
          />
          <span class={given.value ? 'search chosen' : 'search'}>
            <input
              aria-label="Number or label of the score"
              placeholder="Any value"
              spellcheck={false}
              value={value}
              onInput={(event) => setDraft({ ...given, operator, value: event.currentTarget.value })}
              onChange={(event) => choose(operator || '=', event.currentTarget.value)}
            />
          </span>
        </span>
      )}
    </>
  );
}
