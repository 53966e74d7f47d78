import type { ComponentChildren } from 'preact';
import { currentQuery } from '../address.js';
import { useNames } from '../data/filter.js';
import { Choice, LabelChoices, NameChoice, SetFilter } from '../parts/filters.js';
import { Period } from '../parts/period.js';
import { ScoreChoice } from '../scores/score-choice.js';

const STATUSES = [
  ['', 'Any status'],
  ['done', 'Done'],
  ['error', 'Failed'],
  ['tool_failed', 'Tool failed'],
  ['escalated', 'Escalated'],
  ['call_blocked', 'Call blocked or stopped'],
  ['blocked', 'Stopped by a policy'],
  ['pending', 'Running or waiting'],
  ['partial', 'Partial'],
  ['ok', 'Ended well, whatever it met'],
] as const;

const SET_BY_LINKS = {
  agent: 'Agent',
  tool: 'Tool',
  model: 'Model',
  session: 'Session',
  user: 'User',
  error_type: 'Error',
  pattern: 'Pattern',
};

export const StatusChoice = () => <Choice name="outcome" label="Status" options={STATUSES} />;

interface RunFiltersProps {
  /** The names to choose by, beside the labels. */
  readonly by?: readonly string[];
  /** The view's own controls, which come first. */
  readonly children?: ComponentChildren;
}

/** The controls for `currentFilter`. Every filter that holds is in sight. */
export function RunFilters({ by = ['service', 'agent', 'tool', 'model'], children }: RunFiltersProps) {
  const names = useNames(currentQuery());
  return (
    <div class="controls filters">
      {children}
      {by.map((name) => (
        <NameChoice key={name} name={name} names={names[name]} />
      ))}
      <LabelChoices names={names} />
      <ScoreChoice names={names.score} />
      <Period />
      {Object.entries(SET_BY_LINKS).map(
        ([name, label]) => !by.includes(name) && <SetFilter key={name} name={name} label={label} />,
      )}
    </div>
  );
}
