// What stands where a credential would, and only says where it comes from. `$NAME`, `{name}` and `<name>` are also how
// people decorate a password, so in those forms the name has to tell.
import { anyOf, oneOf } from '../chars.js';

export const CREDENTIAL_WORD = '(?:key|token|secret|password|passwd|passphrase|pass|pwd?|auth|credentials?|cookies?)';
const GENERAL_NAME = oneOf('[a-z] val value str string text name id code hash jwt none null nil empty unset set');

/** A whole name of these bytes that has a word for a credential, has several words, or is as general as "value". */
const telling = (bytes: string): string =>
  `(?=${bytes}{0,40}?(?:${CREDENTIAL_WORD}|[a-z][_. -][a-z])|${GENERAL_NAME}(?!${bytes}))${bytes}{1,60}`;

/** The source of an expression, which must ignore letter case. */
export const NAMED_REFERENCE = anyOf({
  template: /[$#]\{[a-z_][a-z_.]{0,60}\}|\$\{\w{1,60}\}/,
  formatField: `\\{${telling('[a-z_.]')}\\}`,
  placeholder: `<${telling('[a-z _-]')}>`,
});
/** `$DB_PASSWORD`, but not `$ECRET`. The same holds of letter case. */
export const SHELL_VARIABLE = `\\$${telling('[a-z_]')}`;
