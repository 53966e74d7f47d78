// The rules that go by keys. They judge the members of one object, be it JSON, a Python repr or an OTLP map.
import { byteSet, excerpt, hasWord, isAt, type Range, skip, WHITESPACE } from './ascii.js';
import { base64Digits } from './detectors/blob.js';
import type { Finding, Use } from './findings.js';
import type { Hint, Key } from './keys.js';
import { blobMarker, decodedSize, markerEnd, REASONING_MARKER } from './markers.js';
import type { Policy } from './policy.js';

/** A key and its value. The range is the value's, without quotes. */
export interface Member extends Range {
  readonly key: Key;
  /** A `scalar` is unquoted: a number, a literal, or a bare word. */
  readonly form: 'string' | 'scalar' | 'binary' | 'list' | 'map';
  /** The value is a map with only a schema's keys. The definition of a tool's `api_key` parameter is no secret. */
  readonly isSchema: boolean;
}

/** An empty `text` removes the member, key and all. */
export interface Verdict {
  readonly finding: Finding;
  readonly text: string;
}

/** What a member's key and siblings make of it. Whether it then goes depends on its value alone. */
export type Rule =
  | { readonly finding: 'temp' | 'reasoning' | 'credential' | 'custom' }
  | { readonly finding: 'blob'; readonly minDigits: number; readonly mediaType: string };

const TEMP: Rule = { finding: 'temp' };
const REASONING: Rule = { finding: 'reasoning' };
const CREDENTIAL: Rule = { finding: 'credential' };
const CUSTOM: Rule = { finding: 'custom' };

const REMOVE_TEMP: Verdict = { finding: 'temp', text: '' };
const REMOVE_REASONING: Verdict = { finding: 'reasoning', text: REASONING_MARKER };

/** Longer values are never literals, settings or placeholders. */
const MAX_LABEL_BYTES = 100;
/** Beside a mere media type, a shorter value may be a word. */
const MIN_UNTYPED_BLOB_DIGITS = 32;
const MIN_BLOB_DIGITS = 4;

const TELLING_TYPE_INITIALS = byteSet(/[rtsbRTSB]/);
/** As in `reasoningBlock` or `response.reasoning_text.delta`, and `reasoning` or `thinking` cut short. */
const REASONING_TYPE =
  /(?:^|[._-])(?:reasoning|thinking)(?![._-]?effort)|^(?:reaso?|reasonin?|think(?:in?)?|thoughts?(?:[_-]?(?:summary|signature|delta|part|block))?|summary_text|signature_delta)$/i;
const BLOB_TYPE = /^(?:blob|base64|binary)$/i;
const BLOB_HOLDER = /^(?:inline_data|input_audio|audio|image|source|blob)$/;
const BLOB_BODY = /^(?:bytes|blob|base64|b64_json|file_data)$/;
const SIGNED_REASONING_HOLDER = /^(?:anthropic|bedrock)$/;
const SCHEMA_CORE = /^(?:type|ref|description|title|(?:any|one|all)_of)$/;

const LITERAL = /^(?:true|false|null|none|nil|undefined)$/i;
const EMPTY_CONTAINER = /^[[{(]\s*[\]})]?$/;
const NUMBER = /^-?\d+(?:\.\d+)?(?:e[+-]?\d+)?$/i;
const REASONING_SETTING =
  /^(?:none|minimal|low|medium|x?high|max|auto|concise|detailed|enabled|disabled|adaptive|on|off)$/i;
/** Begins a list, as after `Never ask for a "password":`. */
const BULLET = /^[-+]$/;
const PLACEHOLDER =
  /^(?:(?:bearer )?(?:\*+|[[<_]*(?:redacted|filtered|masked|hidden)[\]>_]*)|\$\{\w+\}|\{\{ ?[\w.]+ ?\}\})$/i;
/** Types, and the values of `fetch`'s `credentials` option. */
const KEYWORD = /^(?:str|string|int|integer|number|bool|boolean|array|object|include|same-origin|omit)$/i;
/** A number under `password_length`, `secrets.count` or `max_token` is no secret. */
const MEASURE =
  /_(?:count|total|length|len|size|age|days|ttl|at|time|duration|ms|seconds|attempts|version|tokens)$|(?:first|last|max|min|num|total|input|output|prompt|completion|cached?|reasoning)_token$/;

const labelOf = (value: Range): string =>
  value.end - value.start > MAX_LABEL_BYTES ? '\0' : excerpt(value, value.start, value.end);

function holdsNothing(member: Member): boolean {
  const { bytes, start, end } = member;
  if (skip(WHITESPACE, bytes, start, end) === end && member.form !== 'binary') return true;
  if (markerEnd(member, start) === end) return true;
  if (member.form === 'scalar') return LITERAL.test(labelOf(member));
  return member.form !== 'binary' && EMPTY_CONTAINER.test(labelOf(member));
}

function holdsSecret(member: Member): boolean {
  if (holdsNothing(member) || member.isSchema) return false;
  const label = labelOf(member);
  if (PLACEHOLDER.test(label) || KEYWORD.test(label)) return false;
  if (member.form === 'scalar' && BULLET.test(label)) return false;
  // The shell's working directory.
  if (member.key.folded === 'pwd' && label.startsWith('/')) return false;
  return !(MEASURE.test(member.key.folded) && NUMBER.test(label));
}

function holdsReasoning(member: Member): boolean {
  if (member.form === 'scalar' || holdsNothing(member)) return false;
  const label = labelOf(member);
  return !(REASONING_SETTING.test(label) || NUMBER.test(label) || LITERAL.test(label));
}

/** Also `true` cut short, or cut away. */
const saysTrue = (member: Member): boolean =>
  member.form === 'scalar' ? 'true'.startsWith(labelOf(member).toLowerCase()) : labelOf(member) === 'true';

function blobVerdict(member: Member, minDigits: number, mediaType: string): Verdict | undefined {
  if (holdsNothing(member)) return undefined;
  let size = member.end - member.start;
  if (member.form === 'string') {
    const digits = base64Digits(member);
    if (digits < minDigits) return undefined;
    size = decodedSize(digits);
  }
  return { finding: 'blob', text: blobMarker(mediaType, size) };
}

export function applyRule(rule: Rule, member: Member, policy: Policy, use: Use): Verdict | undefined {
  switch (rule.finding) {
    case 'temp':
      return REMOVE_TEMP;
    case 'reasoning':
      return holdsReasoning(member) ? REMOVE_REASONING : undefined;
    case 'blob':
      return blobVerdict(member, rule.minDigits, rule.mediaType);
    default: {
      const { finding } = rule;
      const text = holdsSecret(member) ? policy.mask(finding, use, member.bytes, member.start, member.end) : undefined;
      return text === undefined ? undefined : { finding, text };
    }
  }
}

const secretRule = (key: Key): Rule => (key.role === 'custom' ? CUSTOM : CREDENTIAL);

/** Whether the key's value says what its siblings are. A `name` does too, but only beside a `value`. */
export const describesSiblings = ({ role, folded }: Key): boolean =>
  role === 'type' || role === 'media_type' || (role === 'reasoning' && folded === 'thought');

/** What the members of one object say about each other. `note` them all, in any order, then ask for each one's rule. */
export class Siblings {
  private reasoning: boolean;
  private blob = false;
  private mediaType: Range | undefined;
  private name: Range | undefined;
  private hasValue = false;
  private schemaCore = false;
  private foreignToSchema = false;

  constructor(
    private readonly policy: Policy,
    private readonly use: Use,
    /** The key that this object stands under. */
    private readonly owner: Key,
    readonly hint: Hint,
  ) {
    this.reasoning = owner.role === 'reasoning';
  }

  /** For an object that is known by its class, such as `ThinkingPart(...)`. */
  markAsReasoning(): void {
    this.reasoning = true;
  }

  /** Called for every key. Returns the hint for its value. */
  noteKey(key: Key): Hint {
    if (!key.schemaWord) this.foreignToSchema = true;
    else if (this.owner.role !== 'plain' && SCHEMA_CORE.test(key.folded)) this.schemaCore = true;
    if (!key.inherits) return key.hint;
    return (key.role === 'value' ? this.namedKey()?.hint : undefined) ?? this.hint;
  }

  /** Called for every member whose key is not plain. */
  note(member: Member): void {
    const { role } = member.key;
    if (role === 'name' && member.form === 'string') this.name = member;
    else if (role === 'value') this.hasValue = true;
    if (!describesSiblings(member.key)) return;
    if (role === 'type') this.noteType(member);
    else if (role === 'media_type') this.mediaType = member;
    else if (saysTrue(member)) this.reasoning = true;
  }

  /** As in `{name: "Cookie", value}`. */
  isNamedValue(): boolean {
    return this.hasValue && this.name !== undefined;
  }

  isSchema(): boolean {
    return this.schemaCore && !this.foreignToSchema;
  }

  /** Whether the member is `temp:` state, or one half of `{name: "temp:x", value}`. */
  isTemp({ role }: Key): boolean {
    return (
      role === 'temp' || ((role === 'name' || role === 'value') && this.hasValue && this.namedKey()?.role === 'temp')
    );
  }

  ruleFor({ key, form }: Member): Rule | undefined {
    if (this.isTemp(key)) return TEMP;
    switch (key.role) {
      case 'credential':
      case 'custom':
        return secretRule(key);
      case 'signature':
        return this.reasoning || SIGNED_REASONING_HOLDER.test(this.owner.folded) ? this.reasoningRule() : CREDENTIAL;
      case 'reasoning':
        // A map may hold settings or counts, so its members are judged one by one.
        return form === 'map' ? undefined : this.reasoningRule();
      case 'body':
        if (this.reasoning) return this.reasoningRule();
        return form === 'string' || form === 'binary' ? this.blobRule(key) : undefined;
      case 'value':
        return this.namedValueRule();
      case 'sample':
        return this.owner.role === 'credential' ? CREDENTIAL : undefined;
      default:
        return undefined;
    }
  }

  private noteType(member: Member): void {
    const { start, end } = member;
    if (!isAt(TELLING_TYPE_INITIALS, member, start)) return;
    // The commonest by far: `text`, and the calls and results of tools.
    if ((end - start === 'text'.length && hasWord(member, start, 'text')) || hasWord(member, start, 'tool')) return;
    const type = labelOf(member);
    if (REASONING_TYPE.test(type)) this.reasoning = true;
    else if (BLOB_TYPE.test(type)) this.blob = true;
  }

  private namedKey(): Key | undefined {
    return this.name && this.policy.keyAt(this.name.bytes, this.name.start, this.name.end);
  }

  private namedValueRule(): Rule | undefined {
    const key = this.namedKey();
    if (key?.direct) return secretRule(key);
    // A cookie, as browsers list them.
    if (this.owner.role === 'credential') return CREDENTIAL;
    return this.reasoning ? this.reasoningRule() : undefined;
  }

  private reasoningRule(): Rule | undefined {
    return this.use === 'content' && !this.policy.keepReasoning ? REASONING : undefined;
  }

  private blobRule(key: Key): Rule | undefined {
    if (this.use !== 'content' || key.folded === 'text') return undefined;
    const certain = this.blob || this.owner.folded === 'inline_data';
    const likely = certain || this.mediaType || BLOB_HOLDER.test(this.owner.folded) || BLOB_BODY.test(key.folded);
    if (!likely) return undefined;
    const mediaType = this.mediaType ? labelOf(this.mediaType).replace('\\/', '/').replace(/;.*/s, '') : '';
    return { finding: 'blob', minDigits: certain ? MIN_BLOB_DIGITS : MIN_UNTYPED_BLOB_DIGITS, mediaType };
  }
}
