// Where the files of blocks lie, and when those that are no longer wanted may go.
import { existsSync } from 'node:fs';
import { mkdir, readdir, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { PRIVATE_DIRECTORY } from '../../queue/files.js';

export const KEPT_FOLDERS = ['runs', 'actions', 'observations'] as const;
const FOLDERS = [...KEPT_FOLDERS, 'scratch'] as const;
const NUMBER_DIGITS = 8;
const FRAMES_FILE = /^(\d+)\.bin$/;

export const nameOfBlock = (number: number): string => String(number).padStart(NUMBER_DIGITS, '0');

export type Folder = (typeof FOLDERS)[number];

export class BlockFiles {
  private readonly directory: string;
  private readonly readers = new Set<Promise<unknown>>();

  constructor(directory: string) {
    this.directory = resolve(directory);
  }

  pathOf(folder: Folder, name = ''): string {
    return join(this.directory, folder, name);
  }

  framesPath(number: number): string {
    return this.pathOf('observations', `${nameOfBlock(number)}.bin`);
  }

  /** Of the blocks that have a file of frames, listed or not, oldest first. */
  async numbersOnDisk(): Promise<number[]> {
    const names = existsSync(this.pathOf('observations')) ? await readdir(this.pathOf('observations')) : [];
    return names.sort().flatMap((name) => FRAMES_FILE.exec(name)?.slice(1).map(Number) ?? []);
  }

  /** Makes the folders, and deletes what a crash left in them. */
  async prepare(isWanted: (path: string) => boolean): Promise<void> {
    for (const folder of FOLDERS) {
      await mkdir(this.pathOf(folder), { recursive: true, mode: PRIVATE_DIRECTORY });
      const paths = (await readdir(this.pathOf(folder))).map((name) => this.pathOf(folder, name));
      await Promise.all(paths.map((path) => (folder !== 'scratch' && isWanted(path)) || rm(path, { recursive: true })));
    }
  }

  /** No file is deleted that was there when this was called, until `reading` has ended. */
  keepFor(reading: Promise<unknown>): void {
    const ended: Promise<unknown> = reading.catch(() => {}).finally(() => this.readers.delete(ended));
    this.readers.add(ended);
  }

  async delete(paths: readonly string[]): Promise<void> {
    await Promise.all(this.readers);
    await Promise.all(paths.map((path) => rm(path, { force: true })));
  }
}
