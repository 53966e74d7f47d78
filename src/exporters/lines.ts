import { type FileHandle, mkdir, open } from 'node:fs/promises';
import { dirname } from 'node:path';
import { PRIVATE_DIRECTORY, PRIVATE_FILE } from '../queue/files.js';

const NEWLINE = 0x0a;
const SCAN_BYTES = 64 * 1024;
const OPEN_BRACE = 0x7b;

/** Where the last line that has no end begins, or `size` if there is none. */
async function endOfWholeLines(file: FileHandle, size: number): Promise<number> {
  for (let end = size, length = 1; end > 0; end -= length, length = Math.min(SCAN_BYTES, end)) {
    const { buffer } = await file.read(Buffer.alloc(length), 0, length, end - length);
    const newline = buffer.lastIndexOf(NEWLINE);
    if (newline !== -1) return end - length + newline + 1;
  }
  return 0;
}

/** A line that a crash or a full disk tore would spoil the file for its readers. Its data is written again anyway. */
async function mendEnd(file: FileHandle, size: number): Promise<void> {
  const start = await endOfWholeLines(file, size);
  if (start === size) return;
  const { buffer } = await file.read(Buffer.alloc(size - start), 0, size - start, start);
  if (buffer[0] === OPEN_BRACE && !isJson(buffer.toString())) await file.truncate(start);
  else await file.appendFile('\n');
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Appends JSON lines durably. The file is opened each time, so that it can be rotated by moving it away. */
export async function appendLines(path: string, lines: readonly string[]): Promise<void> {
  await mkdir(dirname(path), { recursive: true, mode: PRIVATE_DIRECTORY });
  const file = await open(path, 'a+', PRIVATE_FILE);
  try {
    const stats = await file.stat();
    if (stats.isFile()) await mendEnd(file, stats.size);
    await file.appendFile(`${lines.join('\n')}\n`);
    if (stats.isFile()) await file.datasync();
  } finally {
    await file.close();
  }
}
