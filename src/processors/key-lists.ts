// Lists of keys, such as a tool's arguments or a state change's. Each entry is scrubbed as the key that it is: as text,
// `api_key:string` would be taken for a credential and its value.
import { type Attribute, makeAttribute, stringsOf } from './attribute.js';
import type { KeyRule, KeyRules } from './key-rules.js';

const TYPE_SUFFIX = /:(?:string|number|boolean|array|object|null)$/;

/** The attribute for entries of the form `name` or `name:type`. `temp:` keys are left out. */
export function keyList(key: KeyRule, entries: readonly string[], rules: KeyRules): Attribute {
  const shown = entries.flatMap((entry) => {
    const suffix = TYPE_SUFFIX.exec(entry)?.[0] ?? '';
    const { traits, shownName } = rules.ruleNamed(entry.slice(0, entry.length - suffix.length));
    return traits.temp ? [] : [shownName + suffix];
  });
  return makeAttribute(key, shown, 'own');
}

export const scrubKeyList = (sent: Attribute, rules: KeyRules): Attribute => keyList(sent.key, stringsOf(sent), rules);
