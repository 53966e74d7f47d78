// The objects and lists that are open at the scanner's position, and the edits that their members turn out to need.
import {
  byteSet,
  CLOSE_BRACE,
  CLOSE_BRACKET,
  CLOSE_PAREN,
  COMMA,
  excerpt,
  isAt,
  OPEN_BRACE,
  OPEN_BRACKET,
  peek,
  QUOTE,
  type Range,
  SPACE,
  skip,
  skipBack,
  WHITESPACE,
} from './ascii.js';
import type { Edit } from './edits.js';
import { TooComplex, type Use } from './findings.js';
import { type Hint, type Key, PLAIN_KEY } from './keys.js';
import { applyRule, type Member, type Rule, Siblings } from './members.js';
import type { Policy } from './policy.js';

const MAX_OPEN_GROUPS = 100_000;
const MAX_CLASS_NAME_BYTES = 40;
const REASONING_CLASS = /(?:Thinking|Reasoning|Thought)(?:Part|Block|Item|Content)\w*$/;
const CLASS_NAME_ENDS = byteSet(/[tkma]/);
const BEFORE_JSON_MEMBER = byteSet(/[{,]/);
const AFTER_JSON_MEMBER = byteSet(/[,}]/);
const LAST = byteSet(/[\0)\]}]/);
const BETWEEN_MEMBERS = byteSet(/[,&;]/);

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

interface Written extends Member {
  readonly keyStart: number;
  /** Past any closing quote. */
  readonly valueEnd: number;
  readonly isQuoted: boolean;
  /** Known once all its siblings are. */
  rule: Rule | undefined;
}

export interface Judged extends Written {
  rule: Rule;
}

const hasRule = (member: Written): member is Judged => member.rule !== undefined;

/** Is told what the rules made of each object or list. */
export interface Witness {
  noteJudged(members: readonly Judged[]): void;
  /** A member's value, and not only its key, chose the rule for another. */
  noteIrregular(): void;
}

interface Group {
  readonly parent: Group | undefined;
  readonly start: number;
  readonly closer: number;
  /** Set if the group is the value of a key that is not plain. */
  readonly opening: Opening | undefined;
  readonly siblings: Siblings;
  members: Written[] | undefined;
}

/** The text that is being outlined. */
interface Outlined extends Range {
  readonly use: Use;
  readonly hint: Hint;
  readonly edits: Edit[];
  readonly objects: Witness;
}

/** Whether the member is set off as JSON does it, so that an edit cannot affect its neighbours. */
const isJson = ({ bytes, keyStart, valueEnd, start, form }: Written): boolean =>
  BEFORE_JSON_MEMBER[bytes[bytes[keyStart - 1] === SPACE ? keyStart - 2 : keyStart - 1] as number] === 1 &&
  bytes[keyStart] === QUOTE &&
  (form !== 'string' || bytes[start - 1] === QUOTE) &&
  AFTER_JSON_MEMBER[bytes[valueEnd] as number] === 1;

export class Outline {
  /** A brace or square bracket has been seen, so a number may be a JSON value. */
  hasOpenedJson = false;
  private top: Group | undefined;
  depth = 0;

  constructor(
    private readonly policy: Policy,
    private readonly text: Outlined,
  ) {}

  /** The bracket that closes the innermost group, or 0 outside all. */
  get closer(): number {
    return this.top?.closer ?? 0;
  }

  /** The hint for a value without a key. */
  get hint(): Hint {
    if (this.top === undefined) return this.text.hint;
    return this.top.closer === CLOSE_BRACE ? 'none' : this.top.siblings.hint;
  }

  /** Whether a string at `at` is the first item of a tuple, or of a list in a list. */
  beginsPair(at: number): boolean {
    const { top } = this;
    if (top === undefined || top.closer === CLOSE_BRACE || top.closer === 0) return false;
    if (top.closer === CLOSE_BRACKET && top.parent?.closer !== CLOSE_BRACKET) return false;
    return at - skip(WHITESPACE, this.text.bytes, top.start + 1, at) <= 1;
  }

  reset(): void {
    this.top = undefined;
    this.depth = 0;
    this.hasOpenedJson = false;
  }

  open(at: number, key: Key, hint: Hint, opening: Opening | undefined): void {
    if (++this.depth > MAX_OPEN_GROUPS) throw new TooComplex();
    const opener = this.text.bytes[at];
    const closer = opener === OPEN_BRACE ? CLOSE_BRACE : opener === OPEN_BRACKET ? CLOSE_BRACKET : CLOSE_PAREN;
    this.hasOpenedJson ||= closer !== CLOSE_PAREN;
    const siblings = new Siblings(this.policy, this.text.use, key, hint);
    if (closer === CLOSE_PAREN && isAt(CLASS_NAME_ENDS, this.text, at - 1)) {
      if (REASONING_CLASS.test(excerpt(this.text, at - MAX_CLASS_NAME_BYTES, at))) siblings.markAsReasoning();
    }
    this.top = { parent: this.top, start: at, closer, opening, siblings, members: undefined };
  }

  /** At a closing bracket. In prose it may close nothing, and a parenthesis may be left open. */
  close(at: number): void {
    const closer = this.text.bytes[at];
    while (closer !== CLOSE_PAREN && this.top?.closer === CLOSE_PAREN) this.pop(at);
    if (this.top?.closer === closer) this.pop(at + 1);
  }

  /** Closes what a cut left open. */
  finish(): void {
    while (this.top !== undefined) this.pop(this.text.end);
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
    valueEnd: number,
    isSchema = false,
  ): void {
    const { bytes } = this.text;
    if (opening.isItem && peek(this.text, skip(WHITESPACE, bytes, valueEnd, this.text.end)) === COMMA) return;
    const group = this.group();
    const { key, keyStart, isQuoted } = opening;
    const member: Written = { bytes, start, end, key, form, isSchema, keyStart, valueEnd, isQuoted, rule: undefined };
    group.siblings.note(member);
    if (group.members === undefined) group.members = [member];
    else group.members.push(member);
  }

  /** Pairs outside all brackets are members of a group that is the whole text. */
  private group(): Group {
    this.top ??= {
      parent: undefined,
      start: this.text.start,
      closer: 0,
      opening: undefined,
      siblings: new Siblings(this.policy, this.text.use, PLAIN_KEY, this.text.hint),
      members: undefined,
    };
    return this.top;
  }

  private pop(end: number): void {
    const { parent, closer, opening, siblings, members } = this.top as Group;
    if (members !== undefined) this.weigh(siblings, members);
    this.top = parent;
    this.depth--;
    if (opening === undefined) return;
    this.addMember(
      opening,
      closer === CLOSE_BRACKET ? 'list' : 'map',
      opening.valueStart,
      end,
      end,
      siblings.isSchema(),
    );
  }

  private weigh(siblings: Siblings, members: readonly Written[]): void {
    if (siblings.isNamedValue()) this.text.objects.noteIrregular();
    for (const member of members) member.rule = siblings.ruleFor(member);
    if (!members.some(hasRule)) return;
    const judged = members.filter(hasRule);
    this.text.objects.noteJudged(judged);
    this.judge(judged);
  }

  /** Adds the edits that the members of one object need. */
  judge(members: readonly Judged[]): void {
    let removals: Edit[] | undefined;
    for (const member of members) {
      const verdict = applyRule(member.rule, member, this.policy, this.text.use);
      if (verdict === undefined) continue;
      const { finding, text } = verdict;
      const { start, end } = member;
      if (text === '') {
        removals ??= [];
        this.remove(member, removals);
        continue;
      }
      const isString = member.form === 'string' || member.form === 'binary';
      const written = member.isQuoted && !isString ? `"${text}"` : text;
      this.text.edits.push({ start, end, text: written, finding, settled: isJson(member) });
    }
  }

  /** Takes a member out with the comma after it or, if it is the last, with the one before. */
  private remove(member: Written, removals: Edit[]): void {
    const { text } = this;
    const { valueEnd } = member;
    const start = member.keyStart;
    const edit: Edit = {
      start,
      end: valueEnd,
      text: '',
      finding: 'temp',
      settled: isJson(member) && member.key.role === 'temp',
    };
    const previous = removals.at(-1);
    if (previous !== undefined && previous.end !== start) removals.length = 0;
    removals.push(edit);
    text.edits.push(edit);
    const next = skip(WHITESPACE, text.bytes, valueEnd, text.end);
    if (isAt(BETWEEN_MEMBERS, text, next)) {
      edit.end = skip(WHITESPACE, text.bytes, next + 1, text.end);
      return;
    }
    if (!isAt(LAST, text, next)) return;
    const first = removals[0] as Edit;
    const comma = skipBack(WHITESPACE, text.bytes, first.start, text.start) - 1;
    if (isAt(BETWEEN_MEMBERS, text, comma)) first.start = comma;
  }
}
