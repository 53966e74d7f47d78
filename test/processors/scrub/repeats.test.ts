// What a scrubber has read before must not change what it makes of a text.
import { expect, it } from 'vitest';
import { harness } from './harness.js';

const HEAD = '"note":"long enough for the object to be cached, which a short one never is"';
const OBJECTS = [
  '"text":"write to ann@example.com","temp:draft":"x"',
  '"number":"0301234567","value":"10.2.3.4"',
  '"data":"QUJDREVGR0hJSktMTU5PUFFSU1RVVldYWVphYmNkZWZn","signature":"c2lnbmF0dXJl"',
  '"parts":[{"type":"thinking","text":"I should look it up"}],"password":"hunter2"',
  '"password":{password}',
  '"size":4000000000000000006',
].map((members) => `{${HEAD},${members}}`);
const PLACES = [
  '[#,#]',
  '{"phone":#}',
  '{"version":#}',
  '{"inline_data":#}',
  '{"anthropic":#}',
  '{"reasoning":#}',
  '{"secret":#}',
  'see #card',
  'see # and',
  'password: a,#',
  'machine a.example login ann password #',
];

it.each(OBJECTS)('reads %s as a new scrubber does, wherever it stood before', (object) => {
  const used = harness();
  for (const [index, place] of [...PLACES, ...PLACES.toReversed()].entries()) {
    for (const use of ['content', 'metadata'] as const) {
      const text = place.replaceAll('#', object) + ' '.repeat(index);
      const fresh = harness();
      expect(used.text(text, use)).toBe(fresh.text(text, use));
      expect(used.found).toEqual(fresh.found);
    }
  }
});
