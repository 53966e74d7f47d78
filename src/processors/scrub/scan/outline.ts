// The objects and lists that are open at the scanner's position, and the edits that their members turn out to need.
import { charAt, charSet, isAt, matches, skip, skipBack, WHITESPACE } from '../chars.js';
import { TooComplex, type Use } from '../findings.js';
import { type Member, Siblings } from '../keys/members.js';
import { type Hint, type Key, PLAIN_KEY } from '../keys/names.js';
import type { Rules } from '../rules.js';
import type { Edit } from './edits.js';

const MAX_OPEN_GROUPS = 100_000;
const AFTER_REASONING_CLASS = /(?<=(?:Thinking|Reasoning|Thought)(?:Part|Block|Item|Content)(?:Param|Delta|Chunk)?)/y;
const JSON_MEMBER_START = /(?<=[{,] ?)"/y;
const AFTER_JSON_MEMBER = charSet(/[,}]/);
const AFTER_LAST_MEMBER = charSet(/[\0)\]}]/);
const BETWEEN_MEMBERS = charSet(/[,&;]/);

/** A key that has been read, and where its value begins. */
export interface Opening {
  readonly key: Key;
  readonly keyStart: number;
  readonly valueStart: number;
  /** The key is in quotes, so a replacement for its value must be too. */
  readonly isQuoted: boolean;
  /** The first of two items that make a pair, as in `("Cookie", "...")`. Void if a third follows. */
  readonly isItem: boolean;
}

/** A member and its place in the text. */
interface PlacedMember extends Member {
  readonly opening: Opening;
  readonly start: number;
  /** Past any closing quote. */
  readonly valueEnd: number;
}

interface Group {
  readonly parent: Group | undefined;
  readonly start: number;
  readonly closer: string;
  /** Set if the group is the value of a key that is not plain. */
  readonly opening: Opening | undefined;
  readonly siblings: Siblings;
  members: PlacedMember[] | undefined;
}

export class Outline {
  /** A brace or square bracket has been seen, so a number may be a JSON value. */
  hasOpenedJson = false;
  depth = 0;
  private top: Group | undefined = undefined;

  constructor(
    private readonly rules: Rules,
    private readonly text: string,
    private readonly use: Use,
    private readonly textHint: Hint,
    private readonly edits: Edit[],
  ) {}

  /** The bracket that closes the innermost group. Empty outside all. */
  get closer(): string {
    return this.top?.closer ?? '';
  }

  /** The hint for a value without a key. */
  get hint(): Hint {
    if (this.top === undefined) return this.textHint;
    return this.top.closer === '}' ? 'none' : this.top.siblings.hint;
  }

  /** Whether a string at `at` is the first item of a tuple, or of a list in a list. */
  beginsPair(at: number): boolean {
    const { top } = this;
    if (top?.closer !== ')' && (top?.closer !== ']' || top.parent?.closer !== ']')) return false;
    return skipBack(WHITESPACE, this.text, at) - top.start <= 2;
  }

  open(start: number, key: Key, hint: Hint, opening: Opening | undefined): void {
    if (++this.depth > MAX_OPEN_GROUPS) throw new TooComplex();
    const opener = this.text.charAt(start);
    const closer = opener === '{' ? '}' : opener === '[' ? ']' : ')';
    const siblings = new Siblings(this.rules, this.use, key, hint);
    if (closer !== ')') this.hasOpenedJson = true;
    else if (matches(AFTER_REASONING_CLASS, this.text, start)) siblings.markAsReasoning();
    this.top = { parent: this.top, start, closer, opening, siblings, members: undefined };
  }

  /** At a closing bracket. In prose it may close nothing, and a parenthesis may be left open. */
  close(at: number): void {
    const closer = this.text.charAt(at);
    while (closer !== ')' && this.top?.closer === ')') this.pop(at);
    if (this.top?.closer === closer) this.pop(at + 1);
  }

  /** Closes what a cut left open. */
  finish(): void {
    while (this.top !== undefined) this.pop(this.text.length);
  }

  /** Returns the hint for the key's value. */
  noteKey(key: Key): Hint {
    return this.group().siblings.noteKey(key);
  }

  addMember(
    opening: Opening,
    form: Member['form'],
    start: number,
    end: number,
    valueEnd = end,
    isSchema = false,
  ): void {
    const { text } = this;
    if (opening.isItem && charAt(text, skip(WHITESPACE, text, valueEnd)) === ',') return;
    const group = this.group();
    const member = { key: opening.key, value: text.slice(start, end), form, isSchema, opening, start, valueEnd };
    group.siblings.note(member);
    if (group.members === undefined) group.members = [member];
    else group.members.push(member);
  }

  /** Pairs outside all brackets are members of a group that is the whole text. */
  private group(): Group {
    if (this.top !== undefined) return this.top;
    const siblings = new Siblings(this.rules, this.use, PLAIN_KEY, this.textHint);
    this.top = { parent: undefined, start: 0, closer: '', opening: undefined, siblings, members: undefined };
    return this.top;
  }

  private pop(end: number): void {
    const { parent, closer, opening, siblings, members } = this.top as Group;
    if (members !== undefined) this.judge(siblings, members);
    this.top = parent;
    this.depth--;
    if (opening === undefined) return;
    this.addMember(opening, closer === ']' ? 'list' : 'map', opening.valueStart, end, end, siblings.isSchema());
  }

  /** Adds the edits that the members of one object need. */
  private judge(siblings: Siblings, members: readonly PlacedMember[]): void {
    const removals: Edit[] = [];
    for (const member of members) {
      const verdict = siblings.judge(member);
      if (verdict?.finding === 'temp') this.remove(member, removals);
      else if (verdict !== undefined) {
        const { start, value, form, opening } = member;
        const text = opening.isQuoted && form !== 'string' && form !== 'binary' ? `"${verdict.text}"` : verdict.text;
        this.edits.push({
          start,
          end: start + value.length,
          text,
          finding: verdict.finding,
          isFinal: this.isJson(member),
        });
      }
    }
  }

  /** Whether the member is set off as JSON does it, so that an edit cannot affect its neighbours. */
  private isJson({ opening, valueEnd, start, form }: PlacedMember): boolean {
    const { text } = this;
    if (form === 'string' && (charAt(text, start - 1) !== '"' || charAt(text, valueEnd - 1) !== '"')) return false;
    return matches(JSON_MEMBER_START, text, opening.keyStart) && isAt(AFTER_JSON_MEMBER, text, valueEnd);
  }

  /** Takes a member out with the comma after it or, if it is the last, with the one before. */
  private remove(member: PlacedMember, removals: Edit[]): void {
    const { text } = this;
    const isFinal = this.isJson(member) && member.key.role === 'temp';
    const edit: Edit = { start: member.opening.keyStart, end: member.valueEnd, text: '', finding: 'temp', isFinal };
    if (removals.at(-1)?.end !== edit.start) removals.length = 0;
    removals.push(edit);
    this.edits.push(edit);
    const next = skip(WHITESPACE, text, edit.end);
    if (isAt(BETWEEN_MEMBERS, text, next)) edit.end = skip(WHITESPACE, text, next + 1);
    else if (isAt(AFTER_LAST_MEMBER, text, next)) {
      const first = removals[0] as Edit;
      const comma = skipBack(WHITESPACE, text, first.start) - 1;
      if (isAt(BETWEEN_MEMBERS, text, comma)) first.start = comma;
    }
  }
}
