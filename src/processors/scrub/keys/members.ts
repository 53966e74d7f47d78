// The rules that go by keys. They judge the members of one object, be it JSON, a Python repr or an OTLP map.
import { anyOf } from '../chars.js';
import { base64Digits } from '../detectors/blob.js';
import { isWords } from '../detectors/random-value.js';
import type { Finding, Use } from '../findings.js';
import { blobMarker, decodedSize, markerEnd, REASONING_MARKER } from '../markers.js';
import type { Rules } from '../rules.js';
import type { Hint, Key } from './names.js';
import { NAMED_REFERENCE } from './references.js';

export interface Member {
  readonly key: Key;
  /** As written, without its quotes. */
  readonly value: string;
  /** A `scalar` is unquoted: a number, a literal, or a bare word. */
  readonly form: 'string' | 'scalar' | 'binary' | 'list' | 'map';
  /** The value is a map with only a schema's keys. The definition of a tool's `api_key` parameter is no secret. */
  readonly isSchema: boolean;
}

/** What takes a value's place. The finding `temp` removes the member, key and all. */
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

const COMMONEST_TYPES = ['text', 'user', 'assistant', 'tool', 'string', 'object'];
/** As in `reasoningBlock` or `response.reasoning_text.delta`, and `reasoning` or `thinking` cut short. */
const REASONING_TYPE =
  /(?:^|[._-])(?:reasoning|thinking)(?![._-]?effort)|^(?:reaso?|reasonin?|think(?:in?)?|thoughts?(?:[_-]?(?:summary|signature|delta|part|block))?|summary_text|signature_delta)$/i;
const BLOB_TYPE = /^(?:blob|base64|binary)$/i;
const KUBERNETES_SECRET = /^(?:Secret|Opaque|kubernetes\.io\/[a-z-]+)$/;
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
/** Also what code joins the credential to: `"Bearer " + token`, `"Basic %s"`. */
const PLACEHOLDER = new RegExp(
  `^(?:(?:bearer|basic|token) )?${anyOf({
    masked: /\*+|[[<_]*(?:redacted|filtered|masked|hidden|sanitized)[\]>_]*|\.\.\./,
    named: NAMED_REFERENCE,
    template: /\{\d?\}|\$?\{\{ ?[\w.]+ ?\}\}|%s/,
  })}?$`,
  'i',
);
/** Types, and the values of `fetch`'s `credentials` option. */
const KEYWORD = /^(?:str|string|int|integer|number|bool|boolean|array|object|function|include|same-origin|omit)$/i;
/** A number under `password_length`, `secrets.count` or `max_token` is no secret. */
const MEASURE =
  /_(?:count|total|length|len|size|age|days|ttl|at|time|duration|ms|seconds|attempts|version|tokens)$|(?:first|last|max|min|num|total|input|output|prompt|completion|cached?|reasoning)_token$/;

/** Too little to be a key, a sentence, code, what is masked already, or a path. */
const NO_KEY = /^.{0,5}$|^\d{1,9}$|[ @].*[ .]|[(\\{]|\[(?:[A-Z]{4}|[A-Z]{0,3}$)|^[~.]?\/\w+\/|:\/\/|\.[a-z]{2,4}$/;

const LONG_WORD = /^[a-z]{12,}\d*$/;
const CODE_SIGNATURE = /^[\w. ]{0,80}\(|^[\w ,:]{1,200} -> /;

const labelOf = (value: string): string => (value.length > MAX_LABEL_BYTES ? '\0' : value);

function holdsNothing({ value, form }: Member): boolean {
  if (value !== '' && markerEnd(value, 0) === value.length) return true;
  if (form === 'binary') return false;
  return !/[^ \t\r\n]/.test(value) || (form === 'scalar' ? LITERAL : EMPTY_CONTAINER).test(labelOf(value));
}

function holdsSecret(member: Member): boolean {
  if (holdsNothing(member) || member.isSchema) return false;
  const label = labelOf(member.value);
  if (PLACEHOLDER.test(label) || KEYWORD.test(label)) return false;
  if (member.form === 'scalar' && BULLET.test(label)) return false;
  if (member.key.role === 'signature' && CODE_SIGNATURE.test(member.value)) return false;
  // The shell's working directory.
  if (member.key.folded === 'pwd' && label.startsWith('/')) return false;
  return !(MEASURE.test(member.key.folded) && NUMBER.test(label));
}

/** Under an ambiguous name, a value is a credential unless it reads as a name: `user-settings`, `PROJ-123`. */
function holdsKey({ key, form, value }: Member): boolean {
  if (form !== 'string' && form !== 'scalar') return false;
  if (key.folded === 'pin') return /^\d{4,8}$/.test(value);
  const label = value.slice(0, MAX_LABEL_BYTES);
  if (LONG_WORD.test(label) || (!key.folded.includes('_') && /^[a-z]{4,}\d+$/i.test(label))) return true;
  return !NO_KEY.test(label) && !isWords(label.replaceAll(' ', '_'));
}

function holdsReasoning(member: Member): boolean {
  if (member.form === 'scalar' || holdsNothing(member)) return false;
  const label = labelOf(member.value);
  return !(REASONING_SETTING.test(label) || NUMBER.test(label) || LITERAL.test(label));
}

/** Also `true` cut short, or cut away. */
const saysTrue = ({ form, value }: Member): boolean =>
  form === 'scalar' ? 'true'.startsWith(labelOf(value).toLowerCase()) : value === 'true';

/** What the members of one object say about each other. `note` them all, in any order, then `judge` each. */
export class Siblings {
  /** Whether the object is reasoning by its own word, as with `thought: true`, or only by the key that holds it. */
  private reasoning: 'declared' | 'named' | undefined;
  private type: 'blob' | 'secret' | undefined = undefined;
  private mediaType: string | undefined = undefined;
  private name: string | undefined = undefined;
  private hasValue = false;
  private schemaCore = false;
  private foreignToSchema = false;

  constructor(
    private readonly rules: Rules,
    private readonly use: Use,
    /** The key that this object stands under. */
    private readonly owner: Key,
    readonly hint: Hint,
  ) {
    this.reasoning = owner.role === 'reasoning' ? 'named' : undefined;
  }

  /** For an object that is known by its class, such as `ThinkingPart(...)`. */
  markAsReasoning(): void {
    this.reasoning = 'declared';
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
    const { role, folded } = member.key;
    if (role === 'name' && member.form === 'string') this.name = member.value;
    else if (role === 'value') this.hasValue = true;
    else if (role === 'type') this.noteType(labelOf(member.value));
    else if (role === 'media_type') this.mediaType = labelOf(member.value);
    else if (folded === 'thought' && saysTrue(member)) this.markAsReasoning();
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

  judge(member: Member): Verdict | undefined {
    const { key, form } = member;
    if (this.isTemp(key)) return REMOVE_TEMP;
    switch (key.role) {
      case 'credential':
      case 'custom':
      case 'ambiguous':
        return this.secret(key, member);
      case 'signature':
        return this.reasoning || SIGNED_REASONING_HOLDER.test(this.owner.folded)
          ? this.thought(member)
          : this.secret(key, member);
      case 'reasoning':
        // A map may hold settings or counts, so its members are judged one by one.
        return form === 'map' ? undefined : this.thought(member);
      case 'body':
        if (this.type === 'secret' && form === 'map' && key.folded.endsWith('data')) return this.secret(key, member);
        return this.reasoning ? this.thought(member) : this.blob(member);
      case 'value':
        return this.namedValue(member);
      case 'sample':
        return this.owner.role === 'credential' ? this.secret(key, member) : undefined;
      default:
        return undefined;
    }
  }

  private noteType(type: string): void {
    if (COMMONEST_TYPES.includes(type)) return;
    if (REASONING_TYPE.test(type)) this.markAsReasoning();
    else if (BLOB_TYPE.test(type)) this.type = 'blob';
    else if (KUBERNETES_SECRET.test(type)) this.type = 'secret';
  }

  private namedKey(): Key | undefined {
    return this.name === undefined ? undefined : this.rules.keyOf(this.name);
  }

  private namedValue(member: Member): Verdict | undefined {
    const key = this.namedKey();
    if (key?.direct) return this.secret(key, member);
    // A cookie, as browsers list them.
    if (this.owner.role === 'credential') return this.secret(this.owner, member);
    return this.reasoning && this.thought(member);
  }

  private secret({ role }: Key, member: Member): Verdict | undefined {
    if (!holdsSecret(member) || (role === 'ambiguous' && !holdsKey(member))) return undefined;
    const finding = role === 'custom' ? 'custom' : 'credential';
    const text = this.rules.mask(finding, this.use, member.value);
    return text === undefined ? undefined : { finding, text };
  }

  /** Outside content, a key named `reasoning` may be anybody's. A part that declares itself a thought is a model's. */
  private thought(member: Member): Verdict | undefined {
    const applies = !this.rules.keepReasoning && (this.use === 'content' || this.reasoning === 'declared');
    return applies && holdsReasoning(member) ? REMOVE_REASONING : undefined;
  }

  private blob(member: Member): Verdict | undefined {
    const { key, form, value } = member;
    if (this.use !== 'content' || key.folded === 'text' || (form !== 'string' && form !== 'binary')) return undefined;
    const isCertain = this.type === 'blob' || this.owner.folded === 'inline_data';
    const isLikely = this.mediaType !== undefined || BLOB_HOLDER.test(this.owner.folded) || BLOB_BODY.test(key.folded);
    if (!(isCertain || isLikely) || holdsNothing(member)) return undefined;
    const digits = form === 'string' ? base64Digits(value) : undefined;
    if (digits !== undefined && digits < (isCertain ? MIN_BLOB_DIGITS : MIN_UNTYPED_BLOB_DIGITS)) return undefined;
    const mediaType = this.mediaType?.replace('\\/', '/').replace(/;.*/s, '') ?? '';
    return { finding: 'blob', text: blobMarker(mediaType, digits === undefined ? value.length : decodedSize(digits)) };
  }
}
