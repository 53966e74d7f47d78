/** Three names of this length still fit in a key of a PostgreSQL index. */
const MAX_TEXT_LENGTH = 256;

/** A name or id as it is recorded: cut, and without what a database's text cannot hold. */
export const toName = (text: string): string =>
  // biome-ignore lint/suspicious/noControlCharactersInRegex: 0x1f separates the names of a stored list
  text.slice(0, MAX_TEXT_LENGTH).replace(/[\0\x1f\p{Surrogate}]/gu, '\ufffd');
