// The boundary replaces an id that is, say, an e-mail address. Whoever asks about it still knows only the address.

import { ATTR } from '../conventions.js';
import { toName } from '../otlp/name.js';
import type { BoundarySettings } from './boundary.js';
import { isId } from './capture/prose.js';
import { secretOf, standInFor } from './capture/stand-in.js';
import { createGlobSet } from './glob.js';
import { createScrubber, type Scrubber, type Use } from './scrub/scrubber.js';

/** The fields of a question that hold a name or an id, and how the boundary treats the attribute of each. */
const USES = Object.entries<Use>({
  service: 'metadata',
  agent: 'metadata',
  id: 'identity',
  run: 'metadata',
  search: 'identity',
  session: 'identity',
  user: 'identity',
});

/** Trace and span ids are never redacted, whatever a user's pattern would find in them. */
const RUN_ID = /^[0-9a-f]{32}(?:-[0-9a-f]{16})?$/i;
const MAY_NAME_A_RUN = ['id', 'run', 'search'];

/** The fields that can hold a user's or a session's id, which is hashed whole if it is prose. */
const ID_KEYS: Readonly<Record<string, string>> = {
  user: ATTR.user,
  session: ATTR.session,
  id: ATTR.session,
  search: ATTR.session,
};

/** The same question, with its names as the ledger has them. Those that already are so stay. */
export type AsRecorded = <Question>(question: Question) => Question;

export function createAsRecorded({
  processors: { redaction, capture },
  labels: declared,
  hashKey,
}: BoundarySettings): AsRecorded {
  const keeps = createGlobSet([...capture.keep, ...Object.values(declared).flat()]);
  let scrubber: Scrubber | undefined;

  function scrubbed(name: string, use: Use): string {
    scrubber ??= createScrubber(redaction, { hashKey, keepReasoning: false, maxValueBytes: capture.max_value_size });
    const bytes = Buffer.from(name);
    return scrubber.text(bytes, 0, bytes.length, use, () => {})?.toString() ?? name;
  }

  return <Question>(question: Question) => {
    const fields = { ...question } as Record<string, unknown>;
    const labels = Object.keys(fields).filter((field) => field.startsWith('label.'));
    for (const [field, use] of [...USES, ...labels.map((field) => [field, 'identity'] as const)]) {
      const name = fields[field];
      if (typeof name !== 'string' || (MAY_NAME_A_RUN.includes(field) && RUN_ID.test(name))) continue;
      const key = ID_KEYS[field];
      const isHashed = key !== undefined && !keeps(key) && !isId(name);
      fields[field] = isHashed ? standInFor(name, secretOf(hashKey)) : toName(scrubbed(name, use));
    }
    // A person's note is stored, and so is redacted like telemetry.
    if (typeof fields.note === 'string') fields.note = scrubbed(fields.note, 'metadata');
    return fields as Question;
  };
}
