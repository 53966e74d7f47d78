// Text nests: JSON in a string in a repr in a URL. The reader decodes and scans each layer, and bounds the work.
import { MIN_NETRC_BYTES } from '../detectors/credential-files.js';
import { TooComplex, type Use } from '../findings.js';
import type { Hint } from '../keys/names.js';
import type { Rules } from '../rules.js';
import { ScanCache } from './cache.js';
import { type Edit, NO_EDITS } from './edits.js';
import { decode, type Encoding, encodeEdits } from './escapes.js';
import { type NestedReader, Scanner } from './scanner.js';
import { nextStop } from './stops.js';

const MAX_DEPTH = 48;
/** All layers together may scan a text this many times over, and a short text more often. */
const MAX_SCANS = 24;
const SPARE_BYTES = 1 << 16;

export class Reader implements NestedReader {
  readonly cache = new ScanCache();
  private depth = 0;
  private bytesLeft = 0;

  constructor(private readonly rules: Rules) {}

  /** The edits that a whole text needs, in order, or undefined if it nests too deep to be read in linear time. */
  readWhole(text: string, use: Use, hint: Hint): readonly Edit[] | undefined {
    this.depth = 0;
    this.bytesLeft = text.length * MAX_SCANS + SPARE_BYTES;
    try {
      return this.read(text, use, hint, undefined);
    } catch (error) {
      if (error instanceof TooComplex) return undefined;
      throw error;
    }
  }

  read(text: string, use: Use, hint: Hint, encoding: Encoding | undefined): readonly Edit[] {
    const isPlain = text.length < MIN_NETRC_BYTES && nextStop(text, 0) === text.length;
    if (isPlain && this.rules.custom === undefined) return NO_EDITS;
    const known = this.cache.get(text, use, hint, encoding);
    if (known !== undefined) return known;
    const edits = this.scan(text, use, hint, encoding);
    this.cache.add({ text, use, hint, encoding, edits });
    return edits;
  }

  private scan(text: string, use: Use, hint: Hint, encoding: Encoding | undefined): readonly Edit[] {
    this.bytesLeft -= text.length;
    if (++this.depth > MAX_DEPTH || this.bytesLeft < 0) throw new TooComplex();
    this.cache.countScanned(text.length);
    const edits = new Scanner(this.rules, this, encoding ? decode(encoding, text) : text, use, hint).scan();
    this.depth--;
    return encoding && edits.length > 0 ? encodeEdits(encoding, text, edits) : edits;
  }
}
