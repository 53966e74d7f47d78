// SQL without its literals and comments. One tokenizer serves all dialects: where they would read a text differently,
// or where it does not look like SQL, the rest of the statement goes.
import { isSentenceWord } from '../prose.js';
import { ELLIPSIS } from './message.js';

const MAX_SQL_LENGTH = 32_768;
/** `orders o` and `name text` are SQL. One more word that is no keyword is prose. */
const MAX_NAMES_IN_A_ROW = 2;

const KEYWORDS: ReadonlySet<string> = new Set(
  `add all alter analyze and any array as asc at auto_increment autoincrement begin between bigint boolean both by call
  cascade case cast char character check collate column commit committed concurrently conflict constraint create cross
  current database date declare default deferrable deferred delete desc distinct do double drop duplicate else end escape
  except exec execute exists explain false fetch filter first following for force foreign from full generated group having
  identity if ignore ilike immediate in index inner insert int integer intersect interval into is isolation join key last
  lateral left level like limit local lock locked match matched materialized merge mode names natural next no not nothing
  nowait null nulls of offset on only or order outer output over partition pragma preceding precision primary range read
  recursive references regexp release repeatable replace returning right rollback row rows savepoint select serial session
  set share show similar skip start table temporary text then time timestamp to top transaction true truncate unbounded
  union unique unsigned update upsert use using value values varchar varying view when where window with without zone
  year month week day hour minute second`.split(/\s+/),
);
/** After these keywords, and until the next one, a text in double quotes is a name in every dialect that has such names. */
const BEFORE_NAMES = /^(?:select|distinct|from|join|into|update|table|exists|index|references|as|by|returning)$/;
const BEFORE_ONE_NAME = /^(?:where|and|or|on|set)$/;
/** After these, a bracket opens a list of columns, and not a function's arguments. */
const BEFORE_COLUMNS = /^(?:into|table|exists|index|references)$/;
const COMPARES = /^(?:=|i?like)$/i;
const STRING_PREFIX = /^(?:[nexbr]|_utf8\w*|_binary)$/i;
const NAME = /^[a-z_][\w$]{0,63}$/i;

const TOKEN =
  /(?<space>\s+)|(?<comment>--|\/\*|\/\/|#(?![>-]))|(?<parameter>\$\d+|\?\d*|%s|%\(\w+\)s|[:@][a-z_]\w*)|(?<quote>['"`]|\$\w*\$)|(?<number>\.?\d[\w.]*)|(?<word>[a-z_][\w$]*)|[-+*/%<>=!~^&|(),.;:@#[\]{}]/iy;

/** Where the quoted text ends, or -1 if it does not, or if that depends on whether backslashes escape. */
function quotedEnd(sql: string, from: number, quote: string): number {
  for (let at = sql.indexOf(quote, from); at >= 0; at = sql.indexOf(quote, at + 2)) {
    if (quote.length > 1) return at + quote.length;
    if (sql[at - 1] === '\\') return -1;
    if (sql[at + 1] !== quote) return at + 1;
  }
  return -1;
}

/** Where the comment ends, or -1 if it does not, or if that depends on whether comments nest. */
function commentEnd(sql: string, from: number, opening: string): number {
  const end = sql.indexOf(opening === '/*' ? '*/' : '\n', from);
  if (opening !== '/*') return end < 0 ? sql.length : end;
  return end < 0 || sql.slice(from, end).includes('/*') ? -1 : end + 2;
}

/** What a text in double quotes is: in SQLite, and in a dialect that is not known, it can be either. */
export type DoubleQuotes = 'name' | 'string' | 'either';

export function sanitiseSql(statement: string, doubleQuotes: DoubleQuotes): string {
  const sql = statement.slice(0, MAX_SQL_LENGTH);
  let shape = '';
  // An unescaped quote in a value swaps literals and code, so nothing after the first literal is trusted in odd SQL.
  let trustedLength: number | undefined;
  let lengthBeforeNames = 0;
  let namesInARow = 0;
  let followsString = false;
  let keyword = '';
  let previous = '';
  let expectsName: 'one' | 'many' | undefined;
  const cut = (): string => `${shape.slice(0, trustedLength ?? lengthBeforeNames).trimEnd()} ${ELLIPSIS}`;

  for (let at = 0; at < sql.length; ) {
    TOKEN.lastIndex = at;
    const match = TOKEN.exec(sql);
    if (match === null) return cut();
    const { space, comment, quote, number, word } = match.groups as Record<string, string | undefined>;
    const start = at;
    at = TOKEN.lastIndex;
    if (space !== undefined) {
      shape += space;
    } else if (comment !== undefined) {
      at = commentEnd(sql, at, comment);
      if (at < 0) return cut();
      if (/\S/.test(sql[start - 1] ?? '') && /\S/.test(sql[at] ?? '')) shape += ' ';
    } else if (word !== undefined && !KEYWORDS.has(word.toLowerCase())) {
      if (sql[at] === "'" && STRING_PREFIX.test(word)) continue;
      if (followsString || sql[at] === "'" || ++namesInARow > MAX_NAMES_IN_A_ROW) return cut();
      // `i` is a common alias, and before or after a dot any word is a name.
      if (word.length > 1 && isSentenceWord(word) && sql[at] !== '.' && sql[start - 1] !== '.') return cut();
      shape += word;
      previous = word;
      // The rows of a `COPY` follow, unquoted.
      if (/^stdin$/i.test(word) && sql.includes('\n', at)) return cut();
    } else {
      let text = number === undefined ? match[0] : '?';
      followsString = false;
      if (quote !== undefined) {
        at = quotedEnd(sql, at, quote);
        if (at < 0) return cut();
        const isQualified = sql[start - 1] === '.' || sql[at] === '.';
        // A value in the wrong quotes fails in PostgreSQL, but its span is sent all the same.
        const mayBeName =
          isQualified ||
          (doubleQuotes === 'name' ? !COMPARES.test(previous) : doubleQuotes === 'either' && expectsName);
        const isName = (quote === '`' || (quote === '"' && mayBeName)) && NAME.test(sql.slice(start + 1, at - 1));
        text = isName ? sql.slice(start, at) : '?';
        followsString = !isName;
        if (followsString) trustedLength ??= shape.length + 1;
      }
      if (word !== undefined) {
        keyword = word.toLowerCase();
        expectsName = BEFORE_NAMES.test(keyword) ? 'many' : BEFORE_ONE_NAME.test(keyword) ? 'one' : undefined;
      } else if (text === '(') {
        if (namesInARow > 0 && expectsName && !BEFORE_COLUMNS.test(keyword)) expectsName = 'one';
      } else if (expectsName === 'one' || /^[=<>|+]$/.test(text)) expectsName = undefined;
      shape += text;
      previous = text;
      namesInARow = 0;
      lengthBeforeNames = shape.length;
    }
  }
  return sql.length < statement.length ? cut() : shape.trim();
}
