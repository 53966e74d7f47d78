import type { Run } from '../../actions/action.js';
import { toWords } from '../../actions/sentence.js';
import { count, largestFirst } from '../format.js';

const ARROW = ' → ';
const NAMED_TOOLS = 3;

/** A list carries no sentence for a very long run, which is then told by its counts. */
export function sentenceOf({ sentence, action_count, tool_calls }: Run): string {
  const tools = largestFirst(tool_calls).slice(0, NAMED_TOOLS);
  const used = tools.map(([tool, calls]) => `${toWords(tool)} (${count(calls, 'time')})`).join(', ');
  return sentence ?? count(action_count, 'action') + (used && `, among them ${used}`);
}

/** A run's sentence, with its arrows set back. */
export const Sentence = ({ text }: { text: string }) => (
  <>
    {text.split(ARROW).map((phrase, index) => (
      <span key={index}>
        {index > 0 && <span class="arrow">{ARROW}</span>}
        <bdi>{phrase}</bdi>
      </span>
    ))}
  </>
);
