import type { Action, Run } from '../../actions/action.js';
import type { Finding, Origin } from '../alert.js';

const MAX_NAME_LENGTH = 100;
const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu;

/** A sender chose this name, so it may be of any length and hold line breaks. */
export function printable(name: string): string {
  const cut = name.length > MAX_NAME_LENGTH ? `${name.slice(0, MAX_NAME_LENGTH - 1)}…` : name;
  return cut.replace(UNPRINTABLE, ' ');
}

/** A template tag that makes each value printable. */
export function sentence(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  return parts.reduce((text, part, index) => text + printable(String(values[index - 1])) + part);
}

const UNITS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
  ['second', 1000],
] as const;

/** In the largest unit that divides it, such as "3 days" or "90 minutes". */
export function formatDuration(ms: number): string {
  const [unit, size] = UNITS.find(([, length]) => ms % length === 0) ?? ['millisecond', 1];
  return `${ms / size} ${unit}${ms === size ? '' : 's'}`;
}

export type Source = Origin & Pick<Finding, 'runLabels'>;

export const originOf = (action: Action, run: Run): Source => ({
  service: action.service,
  agent: action.agent ?? run.agent,
  run_id: run.id,
  trace_id: action.trace_id,
  action_id: action.id,
  session_id: run.session_id,
  runLabels: { ...run.labels, ...action.labels },
});

export const whoDid = (action: Action, run: Run): string =>
  action.agent ?? run.agent ?? `An agent of ${action.service}`;

export const finding = (
  name: string,
  { severity, labels }: Pick<Finding, 'severity' | 'labels'>,
  summary: string,
  more: Source & Pick<Finding, 'key' | 'formerKey' | 'lasts'>,
): Finding => ({ name, severity, labels, summary, ...more });
