import { KEY_VALUE } from '../../otlp/fields.js';
import { delimitedSize, type Fields } from '../../otlp/wire.js';
import type { Counts } from '../counts.js';
import type { KeyRule } from '../index/key-rules.js';
import { type Part, PROVENANCE } from '../index/part.js';
import type { Finding, Scrubber, Use } from '../scrub/scrubber.js';
import type { Marks } from './marks.js';
import type { Output } from './output.js';

/** Writes what may stay through the scrubber, and counts what that finds. */
export class ScrubbingWriter {
  /** The key of what is being scrubbed. */
  private keyName = '';
  private readonly findings = (what: Finding): void => {
    this.counts.add(what, this.keyName);
    this.recordMarks.noteFinding(what);
  };

  constructor(
    private readonly scrubber: Scrubber,
    private readonly output: Output,
    private readonly counts: Counts,
    private readonly recordMarks: Marks,
    /** In metrics a mask could make two series one, so what is found in attributes is hashed. */
    private readonly isMetrics: boolean,
  ) {}

  /** A string field as it was sent. */
  text({ bytes, tag, from, start, end }: Fields | Part, use: Use, keyName: string): void {
    this.keyName = keyName;
    const scrubbed = this.scrubber.text(bytes, start, end, use, this.findings);
    if (scrubbed) this.output.writer.delimited(tag, scrubbed);
    else this.output.keep(from, end);
  }

  /** What is left of a string field whose content was removed. Nothing is written for an empty text. */
  constantPart(tag: number, text: string): void {
    if (text === '') return;
    const bytes = Buffer.from(text);
    this.output.writer.delimited(tag, this.scrubber.text(bytes, 0, bytes.length, 'metadata', () => {}) ?? bytes);
  }

  body(body: Part, key: KeyRule, use: Use): void {
    const scrubbed = this.scrub(key, body, use);
    if (scrubbed) this.output.writer.delimited(body.tag, scrubbed);
    else if (body.provenance === PROVENANCE.verbatim) this.output.keep(body.from, body.to);
    else this.output.writer.delimited(body.tag, body.bytes, body.start, body.end);
  }

  /** `use` is undefined where the value is known to have nothing to scrub. */
  attribute(attribute: Part, use: Use | undefined): void {
    const { key, bytes, start, end } = attribute;
    this.keyName = key.shownName;
    if (!key.isClean) key.traits.findings.forEach(this.findings);
    const scrubbed = use && this.scrub(key, attribute, this.isMetrics && use === 'metadata' ? 'identity' : use);
    if (scrubbed === undefined && attribute.provenance === PROVENANCE.verbatim) {
      this.output.keep(attribute.from, attribute.to);
      return;
    }
    const out = this.output.writer;
    const size = scrubbed?.length ?? end - start;
    out.open(attribute.tag, key.keyField.size + delimitedSize(size));
    out.snippet(key.keyField);
    out.open(KEY_VALUE.value, size);
    if (scrubbed) out.copy(scrubbed);
    else out.copy(bytes, start, end);
  }

  private scrub(key: KeyRule, { bytes, start, end }: Part, use: Use): Buffer | undefined {
    this.keyName = key.shownName;
    return this.scrubber.value(bytes, start, end, key.traits, use, this.findings);
  }
}
