// Recorded text in a form that neither a terminal nor a spreadsheet acts on. The page imports this file: no Node here.

/** Controls, line separators and the marks that reorder text. */
const ACTIVE = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;
const ACTIVE_BUT_NEWLINE = /(?!\n)[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;
const FORMULA = /^\s*[=+\-@＝＋－＠]/;
/** Where the list separator is a semicolon, a spreadsheet starts a cell there, whatever the quotes. */
const FORMULA_AFTER_SEMICOLON = /;(?=[\s"]*[=+\-@＝＋－＠])/g;

const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

export const inert = (text: string): string => text.replace(ACTIVE, escaped);
export const inertLines = (text: string): string => text.replace(ACTIVE_BUT_NEWLINE, escaped);

/** A spreadsheet takes a cell that starts with an apostrophe as text. */
export function csvCell(value: unknown): string {
  if (value === undefined) return '';
  if (typeof value === 'number' || typeof value === 'boolean') return String(value);
  const text = inert(typeof value === 'string' ? value : JSON.stringify(value)).replace(FORMULA_AFTER_SEMICOLON, ";'");
  const safe = FORMULA.test(text) ? `'${text}` : text;
  return /[",;]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}
