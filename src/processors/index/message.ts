import type { Key } from '../../dialects/keys.js';
import type { Fields } from '../../otlp/wire.js';
import { describeName, type NameEntry } from '../recognise/catalogue.js';
import { type Layout, SPAN_LAYOUT } from './layouts.js';
import type { Part } from './part.js';

const NO_NAME = describeName('');

/** An index of one span, event, link, log record or the like. What lies between its parts is copied as it is. */
export class Message {
  layout = SPAN_LAYOUT;
  start = 0;
  end = 0;
  /** The parts are chained: the sender's in their order, and then the added ones. */
  first: Part | undefined;
  private last: Part | undefined;
  name: NameEntry = NO_NAME;
  isNameClean = true;
  /** The last name and the last body, which are the ones that count. */
  nameField: Part | undefined;
  body: Part | undefined;
  hasParent = false;
  hasChildren = false;
  /** Whether it is an error status, or a span with one. */
  hasFailed = false;
  /** Whether one of its keys gives the type of a part of a flattened list. */
  hasTypedParts = false;
  /** The dialects that its keys and names give away, those of its children too. */
  dialects = 0;

  /** Steps through its fields while it is indexed. */
  constructor(readonly fields: Fields) {}

  reset(layout: Layout, start: number, end: number): void {
    this.layout = layout;
    this.start = start;
    this.end = end;
    this.fields.seek(start, end);
    this.first = undefined;
    this.last = undefined;
    this.name = NO_NAME;
    this.isNameClean = true;
    this.nameField = undefined;
    this.body = undefined;
    this.hasParent = false;
    this.hasChildren = false;
    this.hasFailed = false;
    this.hasTypedParts = false;
    this.dialects = 0;
  }

  append(part: Part): void {
    if (this.last === undefined) this.first = part;
    else this.last.next = part;
    this.last = part;
  }

  /** The first attribute with this very key. */
  find({ slot }: Key): Part | undefined {
    for (let part = this.first; part !== undefined; part = part.next) if (part.key.slot === slot) return part;
    return undefined;
  }
}
