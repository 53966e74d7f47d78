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
  /** What the members of a list or map say about it. */
  readonly inner: Siblings | undefined;
}

/** An empty `text` removes the member, key and all. */
export interface Verdict {
  readonly finding: Finding;
  readonly text: string;
}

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
  if (holdsNothing(member) || member.inner?.isSchema()) return false;
  const label = labelOf(member);
  if (PLACEHOLDER.test(label) || KEYWORD.test(label)) return false;
  // The shell's working directory.
  if (member.key.folded === 'pwd' && label.startsWith('/')) return false;
  return !(MEASURE.test(member.key.folded) && NUMBER.test(label));
}

function holdsReasoning(member: Member): boolean {
  if (member.form === 'scalar' || holdsNothing(member)) return false;
  const label = labelOf(member);
  return !(REASONING_SETTING.test(label) || NUMBER.test(label) || LITERAL.test(label));
}

/** What the members of one object say about each other. `note` them all, in any order, then `judge` each. */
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
    if (role === 'type') this.noteType(member);
    else if (role === 'name' && member.form === 'string') this.name = member;
    else if (role === 'value') this.hasValue = true;
    else if (role === 'media_type') this.mediaType = member;
    else if (role === 'reasoning' && member.key.folded === 'thought') {
      // Also `true` cut short, or cut away.
      if (member.form === 'scalar' ? 'true'.startsWith(labelOf(member).toLowerCase()) : labelOf(member) === 'true') {
        this.reasoning = true;
      }
    }
  }

  /** The definition of a tool's `api_key` parameter is no secret. */
  isSchema(): boolean {
    return this.schemaCore && !this.foreignToSchema;
  }

  /** Whether the member is `temp:` state, or one half of `{name: "temp:x", value}`. */
  isTemp({ role }: Key): boolean {
    return (
      role === 'temp' || ((role === 'name' || role === 'value') && this.hasValue && this.namedKey()?.role === 'temp')
    );
  }

  judge(member: Member): Verdict | undefined {
    if (this.isTemp(member.key)) return REMOVE_TEMP;
    switch (member.key.role) {
      case 'credential':
      case 'custom':
        return this.secret(member, member.key);
      case 'signature':
        if (this.reasoning || SIGNED_REASONING_HOLDER.test(this.owner.folded)) return this.reasoningText(member);
        return this.secret(member, member.key);
      case 'reasoning':
        // A map may hold settings or counts, so its members are judged one by one.
        return member.form === 'map' ? undefined : this.reasoningText(member);
      case 'body':
        return this.reasoning ? this.reasoningText(member) : this.blobData(member);
      case 'value':
        return this.namedValue(member);
      case 'sample':
        return this.owner.role === 'credential' ? this.secret(member, this.owner) : undefined;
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

  private namedValue(member: Member): Verdict | undefined {
    const key = this.namedKey();
    if (key?.direct) return this.secret(member, key);
    // A cookie, as browsers list them.
    if (this.owner.role === 'credential') return this.secret(member, this.owner);
    return this.reasoning ? this.reasoningText(member) : undefined;
  }

  private secret(member: Member, key: Key): Verdict | undefined {
    if (!holdsSecret(member)) return undefined;
    const finding = key.role === 'custom' ? 'custom' : 'credential';
    const text = this.policy.mask(finding, this.use, member.bytes, member.start, member.end);
    return text === undefined ? undefined : { finding, text };
  }

  private reasoningText(member: Member): Verdict | undefined {
    const goes = this.use === 'content' && !this.policy.keepReasoning && holdsReasoning(member);
    return goes ? REMOVE_REASONING : undefined;
  }

  private blobData(member: Member): Verdict | undefined {
    if (this.use !== 'content' || (member.form !== 'string' && member.form !== 'binary')) return undefined;
    const certain = this.blob || this.owner.folded === 'inline_data';
    const likely =
      certain || this.mediaType || BLOB_HOLDER.test(this.owner.folded) || BLOB_BODY.test(member.key.folded);
    if (!likely || member.key.folded === 'text' || holdsNothing(member)) return undefined;
    let size = member.end - member.start;
    if (member.form === 'string') {
      const digits = base64Digits(member);
      if (digits < (certain ? MIN_BLOB_DIGITS : MIN_UNTYPED_BLOB_DIGITS)) return undefined;
      size = decodedSize(digits);
    }
    const mediaType = this.mediaType ? labelOf(this.mediaType).replace('\\/', '/').replace(/;.*/s, '') : '';
    return { finding: 'blob', text: blobMarker(mediaType, size) };
  }
}
