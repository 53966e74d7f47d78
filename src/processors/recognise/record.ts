import type { ContentRole, RecordKind } from '../../conventions.js';
import { type DeclaredRole, pickCount, type RecordView } from '../../dialects/dialect.js';
import { countSlots, type Key, keyNamed, NO_SLOT } from '../../dialects/keys.js';
import { SPAN, SPAN_KIND_CLIENT } from '../../otlp/fields.js';
import type { Value } from '../../otlp/values.js';
import { Fields } from '../../otlp/wire.js';
import { decode, structureOf, textOf } from '../index/attribute.js';
import type { Indexer } from '../index/indexer.js';
import { SPAN_LAYOUT } from '../index/layouts.js';
import { Message } from '../index/message.js';
import { type Part, PROVENANCE, type Provenance } from '../index/part.js';
import { describeName, describeScope, type NameEntry, type ScopeEntry } from './catalogue.js';

const MAX_NAMING_BODY_BYTES = 64;
const EVENT_NAME = keyNamed('event.name');
const NO_MESSAGE = new Message(new Fields(Buffer.alloc(0)));
const NO_SCOPE = describeScope('');

/** The span or log record at hand, with what has been found out about it. */
export class TelemetryRecord implements RecordView {
  message = NO_MESSAGE;
  isSpan = false;
  nameEntry = NO_MESSAGE.name;
  /** The dialects that it speaks. None, if it is no agent telemetry. */
  dialects = 0;
  /** Those that its scope or name shows, which hold whatever is removed from it. */
  ownDialects = 0;
  kind: RecordKind = 'step';
  hasAliases = false;
  private scopeEntry = NO_SCOPE;
  /**
   * By slot, the attribute that counts for a key, and its rank: the key itself outranks an alias. Ranks grow from record
   * to record, so that these lists need no clearing.
   */
  private readonly found = new Array<Part | undefined>(countSlots());
  private readonly ranks = new Array<number>(countSlots()).fill(0);
  private aliasRank = 0;
  private derivations: Map<unknown, string | undefined> | undefined;

  constructor(readonly indexer: Indexer) {}

  turnTo(message: Message, scope: ScopeEntry): void {
    this.message = message;
    this.scopeEntry = scope;
    this.kind = 'step';
    this.hasAliases = false;
    this.derivations = undefined;
    this.aliasRank += 2;
    for (let part = message.first; part !== undefined; part = part.next) this.note(part);
    this.isSpan = message.layout === SPAN_LAYOUT;
    this.nameEntry = this.isSpan ? message.name : this.eventName();
    this.ownDialects = scope.dialects | this.nameEntry.dialects;
    this.dialects = this.ownDialects | message.dialects;
  }

  get isRoot(): boolean {
    return this.isSpan && !this.message.hasParent;
  }

  get isClient(): boolean {
    const { fields, start, end } = this.message;
    let kind = 0;
    for (fields.seek(start, end); this.isSpan && fields.next(); ) if (fields.tag === SPAN.kind) kind = fields.number();
    return kind === SPAN_KIND_CLIENT;
  }

  /** What `derive` makes of this record. It runs once, so that a record's cost stays linear in its size. */
  derived(derive: (record: TelemetryRecord) => string | undefined): string | undefined {
    this.derivations ??= new Map();
    if (!this.derivations.has(derive)) this.derivations.set(derive, derive(this));
    return this.derivations.get(derive);
  }

  get scope(): string {
    return this.scopeEntry.name;
  }

  get name(): string {
    return this.nameEntry.text;
  }

  get body(): string | undefined {
    return textOf(this.message.body);
  }

  /** The first attribute with this key, or else the first with an alias of it. */
  find(key: Key): Part | undefined {
    return this.has(key) ? this.found[key.slot] : undefined;
  }

  sent(key: Key): boolean {
    const attribute = this.find(key);
    return attribute?.key.slot === key.slot && attribute.isSent;
  }

  has(key: Key): boolean {
    return (this.ranks[key.slot] as number) >= this.aliasRank;
  }

  text(key: Key): string | undefined {
    return textOf(this.find(key));
  }

  count(key: Key): number | undefined {
    const attribute = this.find(key);
    return attribute && pickCount(decode(attribute));
  }

  json(key: Key): Value | undefined {
    const attribute = this.find(key);
    return attribute && structureOf(decode(attribute));
  }

  mentions(key: Key, words: readonly Buffer[]): boolean {
    const attribute = this.find(key);
    const bytes = attribute?.bytes.subarray(attribute.start, attribute.end);
    return bytes !== undefined && words.some((word) => bytes.includes(word));
  }

  add(key: Key, value: Value | undefined): void {
    if (value !== undefined && !this.has(key)) this.indexer.setValue(this.append(key, PROVENANCE.derived), value);
  }

  /** Adds an attribute, which has no value yet. */
  append(key: Key, provenance: Provenance): Part {
    const attribute = this.indexer.add(this.message, this.indexer.rules.keys.of(key), provenance);
    this.note(attribute);
    return attribute;
  }

  /** What content with a declared role is to this record, when it lies in `message`: the record or one of its events. */
  roleOf(declared: DeclaredRole | undefined, message: Message): ContentRole {
    const name = message === this.message ? this.nameEntry : message.name;
    const role = declared === 'message' ? name.role : declared;
    if (role === 'request') return this.kind === 'tool_call' ? 'arguments' : 'input';
    if (role === 'response') return this.kind === 'tool_call' ? 'result' : 'output';
    return role === undefined || role === 'message' || role === 'reasoning' ? 'other' : role;
  }

  private note(part: Part): void {
    const { slot, canonical } = part.key;
    if (slot !== NO_SLOT) this.offer(part, slot, this.aliasRank + 1);
    if (canonical === undefined) return;
    this.hasAliases = true;
    this.offer(part, canonical.slot, this.aliasRank);
  }

  private offer(part: Part, slot: number, rank: number): void {
    if ((this.ranks[slot] as number) >= rank) return;
    this.ranks[slot] = rank;
    this.found[slot] = part;
  }

  /** Older SDKs put a log record's event name in an attribute, and Claude Code puts it in the body. */
  private eventName(): NameEntry {
    const { name, body } = this.message;
    if (name.text !== '') return name;
    const inBody = body && body.end - body.start <= MAX_NAMING_BODY_BYTES ? describeName(textOf(body) ?? '') : name;
    return inBody.dialects !== 0 && inBody.isPlain ? inBody : describeName(this.text(EVENT_NAME) ?? '');
  }
}
