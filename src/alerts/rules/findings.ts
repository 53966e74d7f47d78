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
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['m', 60_000],
  ['s', 1000],
] as const;

/** In the largest unit that divides it, as the configuration would have it. */
export function formatDuration(ms: number): string {
  const [unit, size] = UNITS.find(([, length]) => ms % length === 0) ?? ['ms', 1];
  return `${ms / size}${unit}`;
}

export const originOf = (action: Action, run: Run): Origin => ({
  service: action.service,
  agent: action.agent ?? run.agent,
  run_id: run.id,
  trace_id: action.trace_id,
  action_id: action.id,
  session_id: run.session_id,
});

export const whoDid = (action: Action, run: Run): string =>
  action.agent ?? run.agent ?? `An agent of ${action.service}`;

export const finding = (
  name: string,
  { severity, labels }: Pick<Finding, 'severity' | 'labels'>,
  summary: string,
  more: Origin & Pick<Finding, 'key' | 'formerKey' | 'lasts'>,
): Finding => ({ name, severity, labels, summary, ...more });
