// In source code, SQL and scripts, what follows a credential's name mostly says where the credential comes from.
// A credential itself is in quotes there. Settings files and logs write it bare, so code has to show that it is code.
import { anyOf, charAt, groupsAt, matchEnd, matches, oneOf } from '../chars.js';
import type { Opening } from '../scan/outline.js';
import { EVERYDAY_NAME } from './names.js';
import { CREDENTIAL_WORD, NAMED_REFERENCE, SHELL_VARIABLE } from './references.js';

const HOLDERS = oneOf(
  'self this cls process os req request config settings env args options opts user excluded secrets vars?',
);
const NAME = '[A-Za-z_$][\\w$]{0,63}';
const PATH = `[&*!@$]{0,2}${NAME}(?:(?:[?!]?\\.|->|::)#?${NAME}){0,8}`;

/** Each is narrow enough that nobody would choose it for a password. */
const REFERENCE = new RegExp(
  `\`?(?:bearer )?${anyOf({
    sqlParameter: /\?|[?$:]\d{1,3}|[@:]p\d{1,3}|%[svqr]|%\(\w{1,40}\)s/,
    variable: `(?:[$:@]|[a-z]\\.)(?:[a-z]{1,12}_){0,4}(?:api|access)?${CREDENTIAL_WORD}(?:_?hash)?|api_?key|access_?token`,
    named: NAMED_REFERENCE,
    template: /\$\{\w{1,60}(?::?[-?])?\}|\$?\{\{[^{}\n]{1,80}\}\}|\$\([a-z][^()\n]{1,120}\)/,
    ellipsis: /\.\.\./,
    property: `${HOLDERS}(?:\\??\\.[a-z_]{1,40}){1,3}`,
  })}(?=[,;:!)\\]}"'\`]*(?:[\\0- ]|$)|::|[,&]\\w+ ?=|\\\\n)`,
  'iy',
);
const TELLING_VARIABLE = new RegExp(SHELL_VARIABLE, 'iy');
const IN_CAPITALS = /\$[A-Z][A-Z_]{2,63}\b(?!::|->)/y;
const INTERPOLATION = /`(?:[A-Za-z]{1,16} )?\$\{|f["'](?:[A-Za-z]{1,16} )?\{/y;
const LITERAL_START = /[bur]?["']/y;
const OPERAND = /(?<=[=!]= |\bcase )["'][\w-]{1,64}["']:|(?<=\? )["'][\w-]{1,64}["'] :/y;
const OPENS_BLOCK = /:[ \t]{0,8}(?:\r?\n[\0- ]{0,128}(?:[^\0- "'{[]|""")|#)/y;
const QUOTED_NAME = /["']([A-Za-z]{2,32}(?<=[a-z](?=[A-Z])|[A-Za-z](?=[_-]))[A-Za-z_-]{2,48})["']/y;
/** `CallCredentials`, `ed25519.Ed25519PrivateKey` */
const CREDENTIAL_TYPE = /(?:\w{1,40}\.){0,4}[A-Z]\w{0,40}(?:Key|Token|Credentials?|Client)\b(?![.-])/y;
const TYPE = new RegExp(
  `&?${oneOf('str [sS]tring bytes Buffer any Any unknown void never float Secret(?:Str|String|Bytes) [ui](?:nt)?(?:8|16|32|64) &\\[u8\\] \\[\\]byte')}(?![\\w!#$%&*@+-])|[A-Z][A-Za-z.]{1,40}<[A-Za-z&[]`,
  'y',
);
const KEYWORD = new RegExp(`${oneOf('await new yield try typeof lambda function async match if not')}[ (:]`, 'y');
const CALL = new RegExp(
  `${PATH}(?:<[\\w, ]{1,60}>|!|\\?\\.)?[([{](?:\\r?\\n|[^\\n]{0,200}?(?:[)\\]}](?![\\w#$%&*@^])|,\\r?\\n))`,
  'y',
);
/** Calls that are given the credential. */
const LITERAL_SECRET = new RegExp(
  anyOf({
    wrapper: /(?:[\w.: ]{0,40}(?:Secret\w{0,8}|String|Some|from|encode|decode)|str|bytes)\(b?["'][^"']/,
    repr: /[A-Z]\w{0,40}\((?:\w{1,40}=)?b?["'][^"']/,
    defaultValue: /[\w.]{0,60}(?:env|get)\w{0,20}\(["']\w{1,64}["'], ?(?:default=)?["'][^"']/,
    lettersAndDigits:
      /[^\n]{0,120}?[(,=:[{] ?b?["'](?![A-Z\d_]{1,64}["']|utf|sha|base|latin|iso)(?=[!#-&(-~]{0,64}\d)(?=[!#-&(-~]{0,64}[a-z])[!#-&(-~]{6}/,
  }),
  'y',
);
/** `config.password || "x"` */
const BEFORE_FALLBACK = new RegExp(`${PATH}(?:[([]["']\\w{1,64}["'][)\\]])? (?:\\|\\||\\?\\?|or) (?=["'])`, 'y');
/** A function, a list or a sum that has no literal in it. */
const BRACKETED_CODE =
  /[([{](?:[^"'\d\n]{0,120}[ .(][^"'\d\n]{0,120}[)\]}](?!\w)|\]\w)|\([^\n"']{0,120}\) ?(?:=>|->|:)|[([{]\r?\n[^"'\d[\]{}]{1,400}[)\]}]/y;

/** A name or a chain of them, and what follows. Digits in a name make it a likelier password. */
const EXPRESSION =
  /([&*!@$]{0,2}[A-Za-z_]{1,48}(?:\d{0,3}((?:[?!]?\.|->|::)#?[A-Za-z_]{1,48}){1,8})?)(?![\w#$%&*@^+/=-]|\.\w|![^\0- ,;)])/y;
const NAMES_CREDENTIAL = new RegExp(`${CREDENTIAL_WORD}$`, 'i');
const RANDOM_LETTERS = /[a-z]{18}|(?:[A-Z]{1,4}[a-z]{1,2}){4}[A-Z]/;
/** `Summer(2024)` */
const PASSWORD_WITH_BRACKETS = /(?<!= )(?=[\w([{]{0,64}\d)[A-Za-z\d]{1,32}[([{][^\0- ,"']{0,32}(?:[\0- ]|$)/y;
const FIRST_WORD = /[^\0- "'`]{8,64}/y;
const READABLE = /[A-Za-z][a-z]{2,}|[A-Z]{3,}/g;
const MIXED_WITH_SIGNS = /^(?=.*[a-z])(?=.*[A-Z]).*(?:[\d!@#$%^&*+?<>{]|[)\]}]\w)/;
const MIN_READABLE_SHARE = 0.6;
/** `new york`, although `new` is a keyword. */
const PLAIN_WORDS = /[a-z]{1,24}(?: [a-z\d]{1,24}){1,8}(?=[\r\n}]|$)/y;
const COMPOUND = /[a-z][A-Z_]|^[_&*$]|_[A-Z]/;
const ENDS_STATEMENT = /!?(?:[,;]|\)[:;,]?| \{)[ \t]{0,8}(?:\r?\n|$|\/\/|#)| (?:[|=?+]|\|\||&&|\?\?|as|[=!]==?) |\[\]/y;
const ENDS_ARGUMENT = /[,;)]| \}/y;
const DECLARED = new RegExp(
  `(?<=\\b${oneOf('private readonly let var val const mut final if while return for my local [sS]tring auto')} [\\w, ]{0,40})|(?:self|this|cls)\\.|(?<=->|[*$])`,
  'y',
);
const INDENTED = /(?<=\n(?: {2,64}|\t{1,16})(?:\w{1,40}, ){0,3})[a-z_]/y;
const COMPARISON = /==|=>|(?<![A-Z] ?):=/y;
const SMALL_NUMBER = /-?\d{1,2}(?![\w.!#$%&*@-])|0x[\da-fA-F]{1,4}\b/y;
/** What a parser calls a token. */
const SYNTAX_LITERAL = /(["'])(?:[^\w"']{1,3}|\\[a-z"'\\])\1/y;

/** Where the value at `start` has a literal to fall back on, that literal is the credential. */
export const literalInCodeStart = (text: string, start: number): number => matchEnd(BEFORE_FALLBACK, text, start);

/** A pair as it is written. */
interface Written extends Opening {
  readonly text: string;
  readonly separator: number;
  /** Ends the brackets around the pair. */
  readonly closer: string;
}

/** In `if kind == "token":` and `case "password":` the colon belongs to the statement. */
const isOperand = ({ text, keyStart, separator, closer }: Written): boolean =>
  matches(OPERAND, text, keyStart) || (closer !== '}' && matches(OPENS_BLOCK, text, separator));

function isHarmlessLiteral({ text, key, separator, valueStart }: Written): boolean {
  if (EVERYDAY_NAME.test(key.folded))
    return text.startsWith('==', separator) || matches(SYNTAX_LITERAL, text, valueStart);
  // `USE_CREDENTIALS = 'use-credentials'`
  const name = groupsAt(QUOTED_NAME, text, valueStart)[1]?.replace(/[_-]/g, '').toLowerCase();
  return name !== undefined && key.folded.replaceAll('_', '').endsWith(name);
}

/** A generated password has brackets and signs by chance. Code that has them is still mostly words. */
function isScrambled(text: string, start: number): boolean {
  const [word = ''] = groupsAt(FIRST_WORD, text, start);
  if (!MIXED_WITH_SIGNS.test(word) || matches(CREDENTIAL_TYPE, text, start)) return false;
  return (word.match(READABLE)?.join('').length ?? 0) < word.length * MIN_READABLE_SHARE;
}

/** Whether a value with a space before it is code by its form alone. */
function isCodeForm({ text, key, separator, valueStart, closer }: Written): boolean {
  const isAssignment = text.charAt(separator) === '=';
  if (matches(TYPE, text, valueStart) || matches(SMALL_NUMBER, text, valueStart)) return true;
  if (matches(KEYWORD, text, valueStart))
    return (isAssignment || closer !== '') && !(key.isPassword && matches(PLAIN_WORDS, text, valueStart));
  if (!key.isPassword && matches(CREDENTIAL_TYPE, text, valueStart)) return true;
  const opener = charAt(text, valueStart);
  // The members of `tokenOptions = {...}` are judged one by one.
  if (opener === '{' && !key.direct) return true;
  if (opener === '(' && isAssignment) return !matches(LITERAL_SECRET, text, valueStart);
  return matches(BRACKETED_CODE, text, valueStart);
}

/** Whether a value that is a name, or a chain of names, is a variable. A password may be a name too. */
function isVariable(
  { text, key, keyStart, separator, valueStart, isQuoted, closer }: Written,
  isSpaced: boolean,
): boolean {
  const [, expression, property] = groupsAt(EXPRESSION, text, valueStart);
  if (expression === undefined || RANDOM_LETTERS.test(expression)) return false;
  const isAssignment = text.charAt(separator) === '=';
  const namesCredential = NAMES_CREDENTIAL.test(expression);
  if (matches(COMPARISON, text, separator) || (isQuoted && (closer !== '' || isAssignment))) return true;
  if (property !== undefined && namesCredential) return true;
  const end = valueStart + expression.length;
  const endsArgument = matches(ENDS_ARGUMENT, text, end);
  const isTelling = property !== undefined || namesCredential;
  // Between braces, `password=x` is how Java prints a map.
  if (!isSpaced) return isTelling && isAssignment && closer !== '}' && endsArgument && charAt(text, end) !== ';';
  const isLikelyName = isTelling || COMPOUND.test(expression) || !key.isPassword;
  if (matches(ENDS_STATEMENT, text, end) && (isLikelyName || isAssignment || closer !== '')) return true;
  const isArgument = closer !== '' && endsArgument;
  if (!isAssignment) return isArgument && isLikelyName;
  if (property !== undefined || isArgument || !key.direct || matches(DECLARED, text, keyStart)) return true;
  return isLikelyName && matches(INDENTED, text, keyStart);
}

/** Whether the value of a credential's key is code, and so no credential. */
export function isSourceCode(text: string, opening: Opening, separator: number, closer: string): boolean {
  const { key, keyStart, valueStart, isQuoted, isItem } = opening;
  const pair: Written = { key, keyStart, valueStart, isQuoted, isItem, text, separator, closer };
  if (isQuoted && isOperand(pair)) return true;
  if (matches(LITERAL_START, text, valueStart)) return !isQuoted && isHarmlessLiteral(pair);
  if (matches(REFERENCE, text, valueStart) || matches(INTERPOLATION, text, valueStart)) return true;
  if (matches(IN_CAPITALS, text, valueStart)) return matches(TELLING_VARIABLE, text, valueStart);
  if (isScrambled(text, valueStart)) return false;
  if (key.isPassword && matches(PASSWORD_WITH_BRACKETS, text, valueStart)) return false;
  if (matches(CALL, text, matchEnd(KEYWORD, text, valueStart))) return !matches(LITERAL_SECRET, text, valueStart);
  const isSpaced = charAt(text, valueStart - 1) === ' ' && text.charAt(separator) !== ' ';
  return (isSpaced && !isQuoted && isCodeForm(pair)) || isVariable(pair, isSpaced);
}
