// Tells names and ids from what people say, for the keys that are meant to hold a name or an id.
import { isTitle } from '../../dialects/dialect.js';
import { isOperational } from './sanitise/vocabulary.js';

const setOf = (words: string): ReadonlySet<string> => new Set(words.split(/\s+/));

/** What people say of themselves, and ask with. Programs do not use these even in their messages. */
const PERSONAL_WORDS =
  setOf(`i i'm i've me my mine what how why who ich mein meine mir mich yo tengo estoy quiero je j'ai
  suis meu minha tenho я мой моя меня мне как почему أنا عندي أريد هل كيف لماذا ماذا`);
/** Other pronouns, auxiliaries and question words. Sentences have them, and names that programmers choose seldom do. */
const SENTENCE_WORDS = setOf(`we our you your he she his her him they their am is are was were have has had does did can
  can't don't could would should where when please ist bin mi soy mon ma mes eu mio mia sono что`);
/** The same in scripts without spaces. */
const UNSPACED_PERSONAL = /[？؟我你私僕吗呢]|怎么|什么|ですか|ますか|ฉัน|ผม|ไหม/;
const SENTENCE_MARKS = /\p{L}[?!](?:\s|$)|\p{Ll}{3}[.,;]\s/u;
/** In a script without spaces: punctuation, a particle, or many letters in a row. */
const UNSPACED_SENTENCE =
  /[。，！を]|です|ます|[\p{sc=Han}\p{sc=Hiragana}\p{sc=Thai}\p{sc=Khmer}\p{sc=Lao}\p{sc=Myanmar}]{12}/u;
const QUERY_OR_ENCODED = /\?[\w.]+=|(?:%[\da-f]{2}){3}/i;
const SPACE = /(?:\s|%20|(?<=\p{L})\+(?=\p{L}))+/u;
const IDENTIFIER = /^[\w.:@/-]{0,256}$/;
const MAX_NAME_LENGTH = 512;
const MAX_ID_WORDS = 3;
const MAX_NAME_WORDS = 6;
const MAX_TITLE_WORDS = 10;
const MIN_SLUG_WORDS = 3;

const isPersonalWord = (word: string): boolean => PERSONAL_WORDS.has(word.toLowerCase());

export const isSentenceWord = (word: string): boolean => isPersonalWord(word) || SENTENCE_WORDS.has(word.toLowerCase());

/** Whether a person speaks or asks in the text. */
export const isPersonal = (text: string): boolean =>
  text.includes('?') || UNSPACED_PERSONAL.test(text) || text.split(/[^\p{L}']+/u).some(isPersonalWord);

/** Whether a sentence is joined into the text, as in `why_is_my_rash_red`. `my_weather_tool` and `is_gift` are names. */
export const hasSlug = (text: string): boolean =>
  text.split(/[^\p{L}\d_+-]+/u).some((run) => {
    const words = run.split(/[_+-]+/);
    if (words.length < MIN_SLUG_WORDS) return false;
    if (words.filter(isSentenceWord).length > 1) return true;
    return words.slice(1).some(isPersonalWord) && words.filter((word) => !isOperational(word)).length >= MIN_SLUG_WORDS;
  });

/** The words of a text that does not read as a sentence. Groups of digits, as in a phone number, are no words. */
function wordsOfName(text: string): string[] | undefined {
  const name = text.trim();
  if (name.length > MAX_NAME_LENGTH || QUERY_OR_ENCODED.test(name)) return undefined;
  if (UNSPACED_SENTENCE.test(name) || UNSPACED_PERSONAL.test(name)) return undefined;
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
