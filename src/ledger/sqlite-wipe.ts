// When SQLite moves a row to another page, the old copy can stay in the unused middle of the first, even with
// `secure_delete`. VACUUM would clear that, but it rewrites the whole file and stops everything meanwhile.
// So too behind the end of a long row, in a page that a deleted row had before.
// The layout of a page is in https://www.sqlite.org/fileformat2.html.
import { readSync, writeSync } from 'node:fs';

export const PAGE_BYTES = 8192;
/** By a B-tree page's first byte. Overflow and free-list pages begin with a page number, and so with a zero. */
const HEADER_BYTES = new Map([
  [2, 12],
  [5, 12],
  [10, 8],
  [13, 8],
]);
const CELL_COUNT_AT = 3;
const CONTENT_START_AT = 5;
/** Page 2 is a pointer map, and so is the next after all the pages that one describes. */
const POINTER_MAP_SPACING = Math.floor(PAGE_BYTES / 5) + 1;
/** Past it, the first byte of a page number is no longer zero, so pages cannot be told apart. */
const MAX_PAGES = 2 ** 25;
const ZEROS = Buffer.alloc(PAGE_BYTES);

/** A pointer map that would fall on the page that SQLite keeps for locks, at 1 GiB, comes one later. */
const LOCK_PAGE = 2 ** 30 / PAGE_BYTES + 1;
const isPointerMap = (page: number): boolean => (page - (page === LOCK_PAGE + 1 ? 3 : 2)) % POINTER_MAP_SPACING === 0;

/**
 * Zeroes the unused middle of some pages, which count from 1, and says whether the file goes on. SQLite never reads
 * those bytes. Its log must be empty and its cache cleared, or it would write them again.
 */
export function zeroUnusedBytes(file: number, firstPage: number, buffer: Buffer): boolean {
  const start = (firstPage - 1) * PAGE_BYTES;
  const size = readSync(file, buffer, 0, buffer.length, start);
  for (let at = 0, page = firstPage; at < size; at += PAGE_BYTES, page++) {
    const header = HEADER_BYTES.get(buffer[at] as number);
    if (header === undefined || isPointerMap(page)) continue;
    const from = at + header + 2 * buffer.readUInt16BE(at + CELL_COUNT_AT);
    const length = at + buffer.readUInt16BE(at + CONTENT_START_AT) - from;
    if (length > 0 && buffer.compare(ZEROS, 0, length, from, from + length) !== 0) {
      writeSync(file, ZEROS, 0, length, start + from);
    }
  }
  return size === buffer.length;
}

/** Zeroes the end of the page that has the last of a long row. The same holds as for `zeroUnusedBytes`. */
export function zeroEndOfPage(file: number, page: number, unusedBytes: number): void {
  writeSync(file, ZEROS, 0, unusedBytes, page * PAGE_BYTES - unusedBytes);
}

export const canTellPagesApart = (pageCount: number): boolean => pageCount < MAX_PAGES;
