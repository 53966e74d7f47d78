// Tells names and ids from what people say, for the keys that are meant to hold a name or an id.
import { isTitle } from '../../dialects/dialect.js';

/** Pronouns, auxiliaries and question words. Sentences have them, and names that programmers choose seldom do. */
const SENTENCE_WORDS: ReadonlySet<string> = new Set(
  `i i'm i've me my mine we our you your he she his her him they their am is are was were have has had does did can can't
  don't could would should what how why where who when please
  ich mein meine mir mich ist bin yo mi tengo estoy quiero soy je j'ai mon ma mes suis eu meu minha tenho mio mia sono
  я мой моя меня мне как что`.split(/\s+/),
);
const SENTENCE_MARKS = /\p{L}[?!](?:\s|$)|\p{Ll}{3}[.,;]\s/u;
/** In a script without spaces: punctuation, a pronoun, or many letters in a row. */
const UNSPACED_SENTENCE =
  /[。，？！我你私僕]|[\p{sc=Han}\p{sc=Hiragana}\p{sc=Thai}\p{sc=Khmer}\p{sc=Lao}\p{sc=Myanmar}]{12}/u;
const QUERY_OR_ENCODED = /\?[\w.]+=|(?:%[\da-f]{2}){3}/i;
const SPACE = /(?:\s|%20|(?<=\p{L})\+(?=\p{L}))+/u;
const IDENTIFIER = /^[\w.:@/-]{0,256}$/;
const MAX_NAME_LENGTH = 512;
const MAX_ID_WORDS = 3;
const MAX_NAME_WORDS = 6;
const MAX_TITLE_WORDS = 10;

export const isSentenceWord = (word: string): boolean => SENTENCE_WORDS.has(word.toLowerCase());

/** The words of a text that does not read as a sentence. Groups of digits, as in a phone number, are no words. */
function wordsOfName(text: string): string[] | undefined {
  const name = text.trim();
  if (name.length > MAX_NAME_LENGTH || UNSPACED_SENTENCE.test(name) || QUERY_OR_ENCODED.test(name)) return undefined;
  const words = name.split(SPACE).filter((word) => /\p{L}/u.test(word));
  if (words.length > 1 && SENTENCE_MARKS.test(name)) return undefined;
  return words.length > 2 && words.some(isSentenceWord) && !isTitle(name) ? undefined : words;
}

export function isId(text: string): boolean {
  if (IDENTIFIER.test(text)) return true;
  const words = wordsOfName(text);
  return words !== undefined && words.length <= MAX_ID_WORDS;
}

export function isName(text: string): boolean {
  const words = wordsOfName(text);
  if (words === undefined || words.length > MAX_TITLE_WORDS) return false;
  return words.length <= MAX_NAME_WORDS || words.every((word) => word.length <= 3 || !/^\p{Ll}/u.test(word));
}
