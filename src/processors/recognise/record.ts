import type { ContentRole, RecordKind } from '../../conventions.js';
import { type DeclaredRole, pickCount, type RecordView } from '../../dialects/dialect.js';
import type { Value } from '../../otlp/values.js';
import { decode, makeAttribute, structureOf, textOf } from '../attribute.js';
import { SPAN_LAYOUT } from '../layouts.js';
import { findAttribute, findText, type Message } from '../message.js';
import type { Policy } from '../policy.js';
import { describeName, type NameEntry, type ScopeEntry } from './catalogue.js';

const MAX_NAMING_BODY_BYTES = 64;

/** Older SDKs put a log record's event name in an attribute, and Claude Code puts it in the body. */
function eventNameOf(log: Message): NameEntry {
  if (log.name.text !== '') return log.name;
  const { body } = log;
  const inBody = body && body.end - body.start <= MAX_NAMING_BODY_BYTES ? describeName(textOf(body) ?? '') : log.name;
  return inBody.dialects !== 0 && inBody.isPlain ? inBody : describeName(findText(log, 'event.name') ?? '');
}

/** A span or log record, with what has been found out about it. */
export class TelemetryRecord implements RecordView {
  readonly isSpan: boolean;
  readonly nameEntry: NameEntry;
  /** The dialects that it speaks. None, if it is no agent telemetry. */
  readonly dialects: number;
  /** Those that its scope or name shows, which hold whatever is removed from it. */
  readonly ownDialects: number;
  kind: RecordKind = 'step';

  constructor(
    readonly message: Message,
    private readonly scopeEntry: ScopeEntry,
    readonly policy: Policy,
  ) {
    this.isSpan = message.layout === SPAN_LAYOUT;
    this.nameEntry = this.isSpan ? message.name : eventNameOf(message);
    this.ownDialects = scopeEntry.dialects | this.nameEntry.dialects;
    this.dialects = this.ownDialects | message.dialects;
  }

  get isRoot(): boolean {
    return this.isSpan && !this.message.hasParent;
  }

  get scope(): string {
    return this.scopeEntry.name;
  }

  get name(): string {
    return this.nameEntry.text;
  }

  sent(key: string): boolean {
    const attribute = findAttribute(this.message, key);
    return attribute?.key.name === key && (attribute.origin === 'verbatim' || attribute.origin === 'sent');
  }

  has(key: string): boolean {
    return findAttribute(this.message, key) !== undefined;
  }

  text(key: string): string | undefined {
    return findText(this.message, key);
  }

  count(key: string): number | undefined {
    const attribute = findAttribute(this.message, key);
    return attribute && pickCount(decode(attribute));
  }

  json(key: string): Value | undefined {
    const attribute = findAttribute(this.message, key);
    return attribute && structureOf(decode(attribute));
  }

  add(key: string, value: Value | undefined): void {
    if (value === undefined || this.has(key)) return;
    this.message.attributes.push(makeAttribute(this.policy.ruleNamed(key), value, 'derived'));
  }

  /** What content with a declared role is to this record, when it lies in `part`: the record or one of its events. */
  roleOf(declared: DeclaredRole | undefined, part: Message): ContentRole {
    const name = part === this.message ? this.nameEntry : part.name;
    const role = declared === 'message' ? name.role : declared;
    if (role === 'request') return this.kind === 'tool_call' ? 'arguments' : 'input';
    if (role === 'response') return this.kind === 'tool_call' ? 'result' : 'output';
    return role === undefined || role === 'message' || role === 'reasoning' ? 'other' : role;
  }
}
