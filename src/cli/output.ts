// All that commands print goes through here, so that recorded text cannot drive the terminal or pose as another line.
import { inert, inertLines } from '../inert.js';

const MAX_COLUMN_WIDTH = 60;

/** Each argument is one line. */
export function print(...lines: string[]): void {
  process.stdout.write(lines.map((line) => `${inert(line)}\n`).join(''));
}

/** The escapes are JSON's own, so the value reads back unchanged. */
export function printJson(value: unknown): void {
  process.stdout.write(`${inertLines(JSON.stringify(value, null, 2))}\n`);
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
