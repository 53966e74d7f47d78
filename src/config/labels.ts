import { z } from 'zod';
import { TEMP_PREFIX } from '../conventions.js';
import { SettingError } from './setting-error.js';

const NAME = /^[a-z][a-z0-9]*(?:_[a-z0-9]+)*$/;
/** With `label_` before it, a name is a column's, which PostgreSQL cuts at 63 characters. */
const MAX_NAME_LENGTH = 57;
const MAX_LABELS = 16;

const BUILT_IN: LabelSettings = {
  version: ['service.version'],
  environment: ['deployment.environment.name', 'deployment.environment'],
};

const attribute = z
  .string({ error: "write an attribute's key, such as tenant.id, or a list of keys" })
  .min(1, "write an attribute's key, such as tenant.id")
  .refine((key) => !key.includes('*'), 'write the whole key: a label takes no patterns')
  .refine((key) => !key.startsWith(TEMP_PREFIX), `${TEMP_PREFIX} state is never recorded, so it cannot give a label`);

const attributes = z.preprocess(
  (value) => (Array.isArray(value) ? value : [value]),
  z.array(attribute).min(1, 'name at least one attribute'),
);

export const labelsSchema = z
  .record(z.string(), attributes)
  .superRefine((labels, context) => {
    const names = Object.keys(labels);
    if (names.length > MAX_LABELS) context.addIssue(`declare at most ${MAX_LABELS} labels`);
    for (const name of names) {
      if (NAME.test(name) && name.length <= MAX_NAME_LENGTH) continue;
      const message = `write a label's name in lower-case snake case, such as cost_center, in at most ${MAX_NAME_LENGTH} characters`;
      context.addIssue({ code: 'custom', path: [name], message });
    }
  })
  .default({})
  .describe(
    'Labels beside `version` and `environment`: a name, and the attribute or attributes that give it. They stay in every mode, redacted.',
  );

/** The declared labels, each with the keys that give it. */
export type LabelSettings = Readonly<Record<string, readonly string[]>>;

/** Every label, the built-in ones first, with the keys that give it in order of precedence. */
export const labelAttributes = (labels: LabelSettings): Readonly<Record<string, readonly string[]>> => ({
  ...BUILT_IN,
  ...labels,
});

/** Throws unless the label that the setting at `key` names is declared or built in. */
export function requireLabel(key: string, name: string, labels: LabelSettings): void {
  const names = Object.keys(labelAttributes(labels));
  if (names.includes(name)) return;
  const remedy = `declare it under labels, which takes a restart, or name one of ${names.join(', ')}`;
  throw new SettingError(key, `there is no label '${name}'; ${remedy}`);
}
