// All that commands print goes through here, so that recorded text cannot drive the terminal or pose as another line.

/** Controls, line separators and the marks that reorder text. */
const ACTIVE = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;
const ACTIVE_BUT_NEWLINE = /(?!\n)[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;
const FORMULA = /^\s*[=+\-@＝＋－＠]/;
/** Where the list separator is a semicolon, a spreadsheet starts a cell there, whatever the quotes. */
const FORMULA_AFTER_SEMICOLON = /;(?=[\s"]*[=+\-@＝＋－＠])/g;
const MAX_COLUMN_WIDTH = 60;

const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

export const inert = (text: string): string => text.replace(ACTIVE, escaped);

/** Each argument is one line. */
export function print(...lines: string[]): void {
  process.stdout.write(lines.map((line) => `${inert(line)}\n`).join(''));
}

/** The escapes are JSON's own, so the value reads back unchanged. */
export function printJson(value: unknown): void {
  process.stdout.write(`${JSON.stringify(value, null, 2).replace(ACTIVE_BUT_NEWLINE, escaped)}\n`);
}

export function printError(error: unknown): void {
  const message = error instanceof Error ? error.message : String(error);
  process.stderr.write(
    message
      .split('\n')
      .map((line) => `agentcol: ${inert(line)}\n`)
      .join(''),
  );
}

export type Cell = string | number | undefined;

/** The first row is the header, if there is one. An overlong cell pushes only its own row aside. */
export function printTable(rows: readonly (readonly Cell[])[]): void {
  const texts = rows.map((row) => row.map((cell) => inert(String(cell ?? '-'))));
  const widths: number[] = [];
  for (const row of texts) {
    row.forEach(({ length }, column) => {
      if (length <= MAX_COLUMN_WIDTH) widths[column] = Math.max(widths[column] ?? 0, length);
    });
  }
  const lines = texts.map((row) => row.map((text, column) => text.padEnd(widths[column] ?? 0)).join('  '));
  process.stdout.write(lines.map((line) => `${line.trimEnd()}\n`).join(''));
}

/** A spreadsheet takes a cell that starts with an apostrophe as text. */
export function csvCell(value: unknown): string {
  if (value === undefined) return '';
  if (typeof value === 'number' || typeof value === 'boolean') return String(value);
  const text = inert(typeof value === 'string' ? value : JSON.stringify(value)).replace(FORMULA_AFTER_SEMICOLON, ";'");
  const safe = FORMULA.test(text) ? `'${text}` : text;
  return /[",;]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}
