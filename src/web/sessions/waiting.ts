import type { Waiting } from '../../actions/action.js';
import { toWords } from '../../actions/sentence.js';

const quoted = (name: string): string => `“${toWords(name)}”`;

/** Such as: the result of “order hardware”. */
export function awaited({ for: what, tool, signals = [] }: Pick<Waiting, 'for' | 'tool' | 'signals'>): string {
  const name = tool === undefined ? 'a tool' : quoted(tool);
  if (what === 'authentication') return `a sign-in for ${name}`;
  if (what === 'confirmation') return `a confirmation of ${name}`;
  if (what !== 'signal') return `the result of ${name}`;
  return signals.map(quoted).join(' and ') || 'a signal';
}
