// A file of ids to erase. A misread id would match nobody and look like success, so a doubtful line is refused.
import { isUtf8 } from 'node:buffer';
import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';

const QUOTED = /^"((?:[^"]|"")*)"$/;
const DOUBTS: readonly (readonly [RegExp, string])[] = [
  [/[,;|\t"]|^'/, 'it looks like a row of a table; keep only the column of ids, or put the id in double quotes'],
  [/^\d(?:\.\d+)?e\+\d+$/i, 'a spreadsheet has rounded this number; export the column as text'],
];

async function readText(file: string, name: string): Promise<string> {
  const bytes = await (file === '-' ? buffer(process.stdin) : readFile(file)).catch((error: NodeJS.ErrnoException) => {
    throw new Error(`cannot read ${name}: ${error.code === 'ENOENT' ? 'there is no such file' : error.message}`);
  });
  if (bytes.includes(0) || !isUtf8(bytes)) throw new Error(`${name} is not UTF-8 text; save it as UTF-8`);
  return bytes.toString();
}

/** One id on each line. Blank lines and the space around an id are dropped. */
export async function readIds(file: string): Promise<string[]> {
  const name = file === '-' ? 'standard input' : file;
  const ids = (await readText(file, name)).split(/\r\n?|\n/).map((line, index) => {
    const id = line.trim();
    const quoted = QUOTED.exec(id)?.[1];
    if (quoted !== undefined) return quoted.replaceAll('""', '"');
    const doubt = DOUBTS.find(([pattern]) => pattern.test(id));
    if (doubt) throw new Error(`${name}, line ${index + 1}: ${id}: ${doubt[1]}. Nothing was erased`);
    return id;
  });
  if (ids.every((id) => id === '')) throw new Error(`${name} holds no ids`);
  return ids.filter((id) => id !== '');
}
