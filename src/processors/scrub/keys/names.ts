// What a key's name says of its value. Names are compared in snake case: `X-API-Key` and `xApiKey` are `x_api_key`.
import { unescape as decodePercent } from 'node:querystring';
import { ATTR } from '../../../conventions.js';
import { BYTES, escapeRegExp, oneOf } from '../chars.js';
import { type LabelKind, labelsOf } from '../labels.js';
import { withoutMarkers } from '../markers.js';

/** What a number, an address or a random value under the key is likely to be. `technical` and `version` speak against masking. */
export type Hint = 'none' | 'card' | 'ssn' | 'phone' | 'secret' | 'technical' | 'version';

export type Role =
  | 'plain'
  | 'temp'
  | 'credential'
  /** As often harmless, like `MAILGUN_KEY` and `STORAGE_KEY`. The value decides. */
  | 'ambiguous'
  /** A key that the user listed. */
  | 'custom'
  /** A credential, unless it signs a model's reasoning. */
  | 'signature'
  | 'reasoning'
  /** Holds the substance of a message part, whatever the part's type. */
  | 'body'
  | 'type'
  | 'media_type'
  /** The two halves of `{name, value}`. */
  | 'name'
  | 'value'
  /** A sample value in a JSON schema. */
  | 'sample';

export interface Key {
  readonly folded: string;
  readonly role: Role;
  readonly hint: Hint;
  /** The value has the hint of what holds it, as in `card: {number}`. */
  readonly inherits: boolean;
  /** The name ends in what it guards (`db_password`), rather than mentioning it (`PasswordError`). */
  readonly direct: boolean;
  /** A person chose the value, so it may have several words. */
  readonly isPassword: boolean;
  readonly schemaWord: boolean;
}

/** Takes a name as a byte string. */
export type KeyReader = (name: string) => Key;

const SNAKE_CASE = /^[a-z\d]+(?:_[a-z\d]+)*$/;

function fold(name: string): string {
  if (SNAKE_CASE.test(name)) return name;
  return name
    .replace(/([a-z\d])(?=[A-Z])|([A-Z])(?=[A-Z][a-z]{2})/g, '$1$2_')
    .toLowerCase()
    .replace(/[^a-z\d\u0080-\uffff]+/g, '_')
    .replace(/^_|_$/g, '');
}

const exactly = (words: string): RegExp => new RegExp(`^${oneOf(words)}$`);
const endingIn = (words: string): RegExp => new RegExp(`(?:^|_)${oneOf(words)}(?:_?\\d+)?$`);
const holding = (words: string): RegExp => new RegExp(`(?:^|_)${oneOf(words)}(?:_|\\d|$)`);

/** In scripts from Arabic on, a label may run into the words around it. */
function labels(kind: LabelKind): string {
  const all = labelsOf(kind)
    .map((label) => escapeRegExp(fold(label)))
    .map((label) => (kind !== 'password' && /[^\0-\u2fff]$/.test(label) ? `${label}[^_]{0,4}` : label));
  const runsOn = (label: string): boolean => /^[^\0-\u05ff]/.test(label);
  const runningOn = `[^_]{0,16}(?=[^\\0-\\u05ff])(?:${all.filter(runsOn).join('|')})`;
  return [...all.filter((label) => !runsOn(label)), runningOn].join(' ');
}

const ENDS_IN_PASSWORD = endingIn(
  `\\w{0,16}(?:passwd|password|passwort|kennwort|wachtwoord) pass_phrase ${labels('password')}`,
);
const CREDENTIAL_STEMS = 'api_?keys? credentials passwd passwords? pass_?phrase private_?key secrets?(?!ar|i)';
const MENTIONS_CREDENTIAL = new RegExp(oneOf(CREDENTIAL_STEMS));
const ENDS_IN_STEM = new RegExp(`${oneOf(CREDENTIAL_STEMS)}(?:_?\\d+)?$`);
const ENDS_IN_CREDENTIAL = endingIn(`
  token (?:access|auth|refresh|id|api|session|bearer|csrf|xsrf)token (?:access|auth|refresh|api|bearer)_tokens
  authorization auth_code authorization_code auth_header code_verifier client_assertion credential bearer jwt
  cookies? cookie_header jsessionid phpsessid pwd (?:db|pg|smtp|ssh|user|admin|root)pass (?<=_)(?:pass|pw)
  (?:secret|access|account|auth|app|application|client|signing|encryption|master|subscription|license|functions)_key
  (?:openai|anthropic|gemini|stripe|aws|ssh|admin|service_role)_key token_value
  (?:client|private)_key_data dockerconfigjson pre_?shared_key psk
  access_key_id awsaccess_key_id google_access_id (?:amz|goog|hub|slack|stripe|webhook|oauth|access)_signature sig
  cvv cvc (?:card|atm)_pin otp totp mnemonic seed_phrase`);
/** A model's or a parser's tokens, a list's position, and other senses of "pass". */
const HARMLESS = endingIn(`(?:to_first|to_last|per|per_output|per_input|[be]os|pad|unk|stop|sep|cls|mask)_token
  (?:page|next|continuation|pagination|cancell?ation|cancel|prev|previous|start|end|open|close|colon|operator)_token
  (?:first|second|third|last|next|one|two|single|multi|render|forward|backward|low|high|band|by|all|did|must)_pass
  (?:should|will|is|num|n|tests?|checks?|boarding|day|season|compiler)_pass`);
/** `password_file` and `secretName` say where a credential is. */
const ABOUT_CREDENTIAL = endingIn(`name names file path dir env env_var label field type header_name prompt ref policy
  placeholder error message regex pattern manager provider required enabled mode class arn`);
const AMBIGUOUS = endingIn('(?<=_)key ^pass ^pw ^pin (?<=_)(?:salt|auth) (?:github|gh|gitlab|azure|devops)_pat');
const HARMLESS_KEY = endingIn(
  `${oneOf(`primary foreign sort partition hash range row unique composite index lookup cache
  idempotency dedupe? routing shard group object s3 file blob bucket public pub publishable site host map dict item entry
  field column parent issue project translation i18n message state query context config metric label tag hot short
  crew task agent tool run span trace thread session_state output input const let var`)}_key`,
);
/** Azure calls the first of an account's two keys its primary key. */
const AZURE_KEY = /(?:azure|cosmos).*_primary_key$/;
/** Credentials' names that are everyday words too. */
export const EVERYDAY_NAME = exactly(
  'token secrets? signature sig cookies? authorization auth credentials? bearer otp mnemonic',
);
const SIGNATURE = /(?:^|(?<!function|method|type)[.:])signature$/i;
const TEMP = /(?:^|[./[])temp:/;

const ROLES: readonly (readonly [Role, RegExp])[] = [
  [
    'reasoning',
    exactly(`reasoning thinking thoughts? next_thought chain_of_thought (?:redacted|encrypted)_(?:thinking|reasoning)
      (?:reasoning|thinking|thought)_(?:content|text|summary|details|blocks|delta|signatures?|encrypted_content)`),
  ],
  [
    'body',
    exactly(`text content data summary payload delta text_delta content_delta (?:encrypted|redacted)_content
      string_data bytes blob base64 b64_json image audio file_data`),
  ],
  ['type', exactly('type kind part_kind block_type role')],
  ['media_type', exactly('(?:mime|media|content)_?type')],
  ['name', exactly('name key header field')],
  ['value', exactly('values? val')],
  ['sample', exactly('default const examples?')],
];

const HINTS: readonly (readonly [Hint, RegExp])[] = [
  ['version', endingIn('versions? ver release build firmware revision oid section')],
  [
    'technical',
    endingIn(`(?:trace|span|parent|request|response|message|event|call|run|order|invoice|transaction|job|thread)_?ids?
      phone(?:_number)?_id (?:order|invoice|tracking|serial)_(?:number|no)
      timestamp time at ts ns nanos? ms us duration seed hash checksum
      bytes size count tokens offset sequence nonce imei ean gtin sku`),
  ],
  ['ssn', holding(labels('nationalId'))],
  ['card', holding('cards? (?:credit|debit)_?card card(?:number|num|no) cc ccn ccnum pan')],
  ['phone', holding(`(?:tele|cell|mobile)?phone(?:number|no) contact_number ${labels('phone')}`)],
  ['secret', /^key$|(?:^|_)(?:token|auth)_(?!.*(?:id|name|hash|url)$)/],
];

/** Finds the first row that matches a name. Most names match none, which one search shows. */
function lookUp<Meaning>(rows: readonly (readonly [Meaning, RegExp])[]): (folded: string) => Meaning | undefined {
  const anyRow = new RegExp(rows.map(([, names]) => names.source).join('|'));
  return (folded) => (anyRow.test(folded) ? rows.find(([, names]) => names.test(folded))?.[0] : undefined);
}
const listedRole = lookUp(ROLES);
const listedHint = lookUp(HINTS);
const INHERITS = exactly('numbers? num no values? home work office primary');

const SCHEMA_WORD = exactly(`type description title format enum default const examples? nullable required optional
  properties items additional_properties (?:any|one|all)_of ref schema pattern (?:min|max)_?(?:length|items|properties|imum) defs
 exclusive_(?:min|max)imum multiple_of unique_items
  (?:write|read)_only deprecated property_ordering x_\\w+`);

/** Of a longer name only the end is read. */
const MAX_NAME_LENGTH = 256;
const MAX_CACHED_KEYS = 4096;
/** Needs no decoding, and V8 makes a slice this short by copying. */
const SHORT_ASCII = /^[ -~]{0,12}$/;

/** Whether the key's value must not be kept. */
export const guardsValue = (key: Key): boolean => key.direct || key.role === 'credential';

export const PLAIN_KEY: Key = {
  folded: '',
  role: 'plain',
  hint: 'none',
  inherits: false,
  direct: false,
  isPassword: false,
  schemaWord: false,
};

export function createKeyReader(customKeys: readonly string[]): KeyReader {
  const custom = new Set(customKeys.map((key) => fold(key).replaceAll('_', '')));

  /** `badge` names `badge`, `user.badge` and `staffBadge`. */
  function isCustom(folded: string): boolean {
    let tail = '';
    for (const word of folded.split('_').reverse()) {
      tail = word + tail;
      if (custom.has(tail)) return true;
    }
    return false;
  }

  function roleOf(name: string, folded: string): Role {
    if (TEMP.test(name)) return 'temp';
    if (name === ATTR.credentialsMasked) return 'plain';
    if (custom.size > 0 && isCustom(folded)) return 'custom';
    if (MENTIONS_CREDENTIAL.test(folded)) return ABOUT_CREDENTIAL.test(folded) ? 'plain' : 'credential';
    if (folded === 'auth' || ENDS_IN_PASSWORD.test(folded)) return 'credential';
    if (ENDS_IN_CREDENTIAL.test(folded)) return HARMLESS.test(folded) ? 'plain' : 'credential';
    if (AMBIGUOUS.test(folded)) return HARMLESS_KEY.test(folded) && !AZURE_KEY.test(folded) ? 'plain' : 'ambiguous';
    if (SIGNATURE.test(name)) return 'signature';
    return listedRole(folded) ?? 'plain';
  }

  function read(written: string): Key {
    const name = withoutMarkers(written.includes('%') ? decodePercent(written) : written);
    const folded = fold(name.slice(-MAX_NAME_LENGTH));
    const role = roleOf(name, folded);
    return {
      folded,
      role,
      hint: listedHint(folded) ?? 'none',
      inherits: INHERITS.test(folded),
      direct:
        role === 'credential'
          ? ENDS_IN_STEM.test(folded) || !MENTIONS_CREDENTIAL.test(folded) || ENDS_IN_CREDENTIAL.test(folded)
          : role === 'custom' || role === 'signature' || role === 'temp' || role === 'ambiguous',
      isPassword: role === 'credential' && ENDS_IN_PASSWORD.test(folded),
      schemaWord: SCHEMA_WORD.test(folded),
    };
  }

  const cache = new Map<string, Key>();
  return (name) => {
    const known = cache.get(name);
    if (known !== undefined) return known;
    // Other names are copied, since a slice would keep its whole text alive.
    const bytes = SHORT_ASCII.test(name) ? undefined : Buffer.from(name, BYTES);
    const key = read(bytes?.toString() ?? name);
    if (cache.size === MAX_CACHED_KEYS) cache.clear();
    if (name.length <= MAX_NAME_LENGTH) cache.set(bytes?.toString(BYTES) ?? name, key);
    return key;
  };
}
