import { Writer } from '../otlp/wire.js';

/** The safe batch being written. Neighbouring fields that stay as they are get copied in one piece. */
export class Output {
  private readonly out: Writer;
  private from = 0;
  private to = 0;

  constructor(
    readonly source: Buffer,
    capacity: number,
  ) {
    this.out = new Writer(capacity);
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

  private flush(): void {
    if (this.to > this.from) this.out.copy(this.source, this.from, this.to);
    this.from = this.to;
  }
}
