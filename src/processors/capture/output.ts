import { free } from '../../otlp/free.js';
import { viewOf } from '../../otlp/source.js';
import { Writer } from '../../otlp/wire.js';

const SCRATCH_BYTES = 1 << 20;
const MAX_KEPT_SCRATCH_BYTES = 8 << 20;

/** Batches are written one at a time, and all into this: a large fresh buffer costs page faults and collections. */
let scratch = new Writer(SCRATCH_BYTES);

/** The safe batch being written. Neighbouring fields that stay as they are get copied in one piece. */
export class Output {
  private from = 0;
  private to = 0;

  private readonly out: Writer;
  private readonly view: DataView;

  constructor(readonly source: Buffer) {
    this.view = viewOf(source);
    // Growing would leave copies behind, and pages cost nothing until they are written.
    this.out = source.length > MAX_KEPT_SCRATCH_BYTES ? new Writer(source.length + SCRATCH_BYTES) : scratch;
    this.out.length = 0;
  }

  /** Forwards a part of the raw batch. */
  keep(from: number, to: number): void {
    if (from === to) return;
    if (from !== this.to) {
      this.flush();
      this.from = from;
    }
    this.to = to;
  }

  /** For writing something new after all that was kept so far. */
  get writer(): Writer {
    this.flush();
    return this.out;
  }

  /** The batch, in memory of its own. */
  finish(): Buffer {
    const written = this.writer.finish();
    // `Buffer.from` would zero the memory first.
    const own = Buffer.allocUnsafe(written.length);
    own.set(written);
    if (this.out.bytes.length > MAX_KEPT_SCRATCH_BYTES) {
      free(written);
      if (this.out === scratch) scratch = new Writer(SCRATCH_BYTES);
    }
    return own;
  }

  private flush(): void {
    if (this.to > this.from) this.out.copyViewed(this.view, this.from, this.to);
    this.from = this.to;
  }
}
