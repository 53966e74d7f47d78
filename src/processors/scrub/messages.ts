// Lets the scanner step over the messages of a conversation that it has read before: the objects of an outer list.
import { CLOSE_BRACKET, QUOTE } from './ascii.js';
import { type Edit, shiftEdits } from './edits.js';
import type { Source } from './escapes.js';
import type { Use } from './findings.js';
import type { Outline } from './outline.js';
import { type Answer, HEAD_BYTES, headOf, type Recall } from './recall.js';

/** The depth of the list in `{"contents": [...]}`. */
const MAX_LIST_DEPTH = 2;
const NONE = -1;

interface Scanned {
  readonly source: Source;
  readonly end: number;
  readonly use: Use;
  readonly edits: Edit[];
}

export class Messages {
  // The message that is being read for the first time.
  private start = NONE;
  private head = 0;
  private listDepth = 0;
  private firstEdit = 0;

  constructor(
    private readonly recall: Recall<Answer>,
    private readonly text: Scanned,
    private readonly outline: Outline,
  ) {}

  /** At a brace. */
  mayBegin(at: number): boolean {
    const { outline, text } = this;
    const isItem = outline.closer === CLOSE_BRACKET && outline.depth <= MAX_LIST_DEPTH && outline.hint === 'none';
    return isItem && text.end - at >= HEAD_BYTES && text.source.bytes[at + 1] === QUOTE;
  }

  /** If the message is known, adds its edits and returns its end; else 0. */
  begin(at: number): number {
    const { source, end, use, edits } = this.text;
    const head = headOf(source, at, end, 0);
    const known = this.recall.find(head, source, at, end, use, 'none');
    if (known !== undefined) {
      if (known.answer !== undefined) for (const edit of shiftEdits(known.answer, at)) edits.push(edit);
      return at + known.size;
    }
    this.start = at;
    this.head = head;
    this.listDepth = this.outline.depth;
    this.firstEdit = edits.length;
    return 0;
  }

  /** Only plain JSON reads the same wherever it stands, so a message with anything else in it is not remembered. */
  abandon(): void {
    this.start = NONE;
  }

  hasEnded(): boolean {
    return this.start !== NONE && this.outline.depth <= this.listDepth;
  }

  keep(end: number): void {
    const { start, firstEdit } = this;
    const { source, use, edits } = this.text;
    this.start = NONE;
    if (end - start < HEAD_BYTES) return;
    const answer = edits.length > firstEdit ? shiftEdits(edits.slice(firstEdit), 0 - start) : undefined;
    if (answer?.some((edit) => edit.start < 0 || edit.end > end - start)) return;
    this.recall.keep(this.head, source, start, end, use, 'none', answer);
  }
}
