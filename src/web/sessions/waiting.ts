import type { Waiting } from '../../actions/action.js';
import { toWords } from '../../actions/sentence.js';

/** Such as "the result of order hardware". */
export function awaited({ for: what, tool }: Pick<Waiting, 'for' | 'tool'>): string {
  const name = tool === undefined ? 'a tool' : `“${toWords(tool)}”`;
  if (what === 'authentication') return `a sign-in for ${name}`;
  if (what === 'confirmation') return `a confirmation of ${name}`;
  return what === 'signal' ? 'a signal' : `the result of ${name}`;
}
