// What a key's name says of its value. Names are compared in snake case: `X-API-Key` and `xApiKey` are `x_api_key`.
import { unescape as decodePercent } from 'node:querystring';
import { ATTR } from '../../conventions.js';
import { withoutMarkers } from './markers.js';

/** What a number or an address under the key is likely to be. `technical` and `version` speak against masking. */
export const HINT_NAMES = ['none', 'card', 'ssn', 'phone', 'technical', 'version'] as const;
export type Hint = (typeof HINT_NAMES)[number];

export type Role =
  | 'plain'
  | 'temp'
  | 'credential'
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
  readonly schemaWord: boolean;
}

const oneOf = (words: string): string => `(?:${words.trim().split(/\s+/).join('|')})`;
const exactly = (words: string): RegExp => new RegExp(`^${oneOf(words)}$`);
const endingIn = (words: string): RegExp => new RegExp(`(?:^|_)${oneOf(words)}(?:_?\\d+)?$`);
const holding = (words: string): RegExp => new RegExp(`(?:^|_)${oneOf(words)}(?:_|\\d|$)`);

const CREDENTIAL_STEMS = 'api_?keys? credentials passwd passwords? pass_?phrase private_?key secrets?(?!ar|i)';
const MENTIONS_CREDENTIAL = new RegExp(oneOf(CREDENTIAL_STEMS));
const ENDS_IN_STEM = new RegExp(`${oneOf(CREDENTIAL_STEMS)}(?:_?\\d+)?$`);
const ENDS_IN_CREDENTIAL = endingIn(`
  token (?:access|auth|refresh|id|api|session|bearer|csrf|xsrf)token (?:access|auth|refresh|api|bearer)_tokens
  authorization auth_code authorization_code auth_header code_verifier client_assertion credential bearer jwt
  cookies? cookie_header jsessionid phpsessid pwd passcode (?:db|smtp|user|admin|mail|redis|mysql)_pass
  (?:secret|access|account|auth|app|application|client|signing|encryption|master|subscription|license|functions)_key
  (?:openai|anthropic|gemini|stripe|aws|ssh|admin|service_role)_key token_value
  access_key_id awsaccess_key_id google_access_id (?:amz|goog|hub|slack|stripe|webhook|oauth|access)_signature sig
  cvv cvc (?:card|atm)_pin otp totp mnemonic seed_phrase`);
/** A model's tokens, not a caller's. */
const MODEL_TOKEN = /(?:^|_)(?:to_first|to_last|per|per_output|per_input|[be]os|pad|unk|stop)_token$/;
const SIGNATURE = /(?:^|(?<!function|method|type)[.:])signature$/i;
const TEMP = /(?:^|[./[])temp:/;

const ROLES: readonly (readonly [Role, RegExp])[] = [
  [
    'reasoning',
    exactly(`reasoning thinking thoughts? chain_of_thought (?:redacted|encrypted)_(?:thinking|reasoning)
      (?:reasoning|thinking|thought)_(?:content|text|summary|details|blocks|delta|signatures?|encrypted_content)`),
  ],
  [
    'body',
    exactly(`text content data summary payload delta text_delta content_delta (?:encrypted|redacted)_content
      bytes blob base64 b64_json image audio file_data`),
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
  ['ssn', holding('ssns? social_security tax_?id tin itin')],
  ['card', holding('cards? (?:credit|debit)_?card card(?:number|num|no) cc ccn ccnum pan')],
  [
    'phone',
    holding('(?:tele|cell|mobile)?phones?(?:number|no)? tel mobile cell fax msisdn whats_?app sms contact_number'),
  ],
];
const INHERITS = exactly('numbers? num no values? home work office primary');

const SCHEMA_WORD = exactly(`type description title format enum default const examples? nullable required optional
  properties items additional_properties (?:any|one|all)_of ref schema pattern (?:min|max)_?(?:length|items|properties|imum) defs
 exclusive_(?:min|max)imum multiple_of unique_items
  (?:write|read)_only deprecated property_ordering x_\\w+`);

/** Of a longer name only the end is read. */
const MAX_NAME_LENGTH = 256;

const SNAKE_CASE = /^[a-z\d]+(?:_[a-z\d]+)*$/;

function fold(name: string): string {
  if (SNAKE_CASE.test(name)) return name;
  return name
    .replace(/([a-z\d])(?=[A-Z])|([A-Z])(?=[A-Z][a-z]{2})/g, '$1$2_')
    .toLowerCase()
    .replace(/[^a-z\d\u0080-\uffff]+/g, '_')
    .replace(/^_|_$/g, '');
}

/** Whether the key's value must not be kept. */
export const guardsValue = (key: Key): boolean => key.direct || key.role === 'credential';

export const PLAIN_KEY: Key = {
  folded: '',
  role: 'plain',
  hint: 'none',
  inherits: false,
  direct: false,
  schemaWord: false,
};

export function createKeyReader(customKeys: readonly string[]): (name: string) => Key {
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
    if (MENTIONS_CREDENTIAL.test(folded) || folded === 'auth') return 'credential';
    if (ENDS_IN_CREDENTIAL.test(folded) && !MODEL_TOKEN.test(folded)) return 'credential';
    if (SIGNATURE.test(name)) return 'signature';
    return ROLES.find(([, names]) => names.test(folded))?.[0] ?? 'plain';
  }

  return (written) => {
    const name = withoutMarkers(written.includes('%') ? decodePercent(written) : written);
    const folded = fold(name.slice(-MAX_NAME_LENGTH));
    const role = roleOf(name, folded);
    return {
      folded,
      role,
      hint: HINTS.find(([, names]) => names.test(folded))?.[0] ?? 'none',
      inherits: INHERITS.test(folded),
      direct:
        role === 'credential'
          ? ENDS_IN_STEM.test(folded) || !MENTIONS_CREDENTIAL.test(folded) || ENDS_IN_CREDENTIAL.test(folded)
          : role === 'custom' || role === 'signature' || role === 'temp',
      schemaWord: SCHEMA_WORD.test(folded),
    };
  };
}
