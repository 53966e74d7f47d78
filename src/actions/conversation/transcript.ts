// A list of message parts into which overlapping accounts are merged, so that each part stands in it once. Every model call
// repeats the history before it, and many senders record one call in two forms.
import type { MessagePart } from '../../conventions.js';
import { exactText, isJsonObject, parseExact } from '../../exact-json.js';
import { append } from '../multimap.js';

interface Entry {
  part: MessagePart;
  previous?: Entry;
  /** A tool call's result, and a result's call. */
  paired?: Entry;
}

type Index = Map<string, Entry[]>;

/** Matches one account with the transcript. Its second "yes" is the second "yes" there, so what was said twice stays. */
export class Matcher {
  readonly taken = new Set<Entry>();
  private readonly passed = new Map<string, number>();

  /** The first entry under one of the keys that is not yet taken. One that does not fit is not looked at again. */
  take(index: Index, keys: readonly string[], fits = (_: Entry) => true): Entry | undefined {
    for (const key of keys) {
      const entries = index.get(key) ?? [];
      for (let at = this.passed.get(key) ?? 0; at < entries.length; at++) {
        const entry = entries[at] as Entry;
        this.passed.set(key, at + 1);
        if (this.taken.has(entry) || !fits(entry)) continue;
        this.taken.add(entry);
        return entry;
      }
    }
    return undefined;
  }
}

/** Equal for arguments that differ only in spacing or in their order. */
function canonical(text: string): string {
  const value = parseExact(text);
  return exactText(isJsonObject(value) ? Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)) : value);
}

const byId = ({ call_id: id }: MessagePart): string[] => (id === undefined ? [] : [`id ${id}`]);
const byTool = ({ tool }: MessagePart): string => `tool ${tool}`;
/** A call without arguments is listed under its tool and no text. */
const byText = ({ speaker, type, tool, text }: MessagePart): string =>
  type === 'tool_call' ? `call ${tool} ${canonical(text)}` : `${speaker} ${type} ${text.trim()}`;
/** Some senders number a call anew in each copy of the history, so its arguments count for more than its id. */
function callKeys(call: MessagePart): string[] {
  const text = byText(call);
  return [...byId(call).map((id) => `${id} ${text}`), text, ...byId(call)];
}
const isUnpaired = (entry: Entry): boolean => !entry.paired;

function pair(call: Entry, result: Entry): void {
  call.paired ??= result;
  result.paired = call;
}

export class Transcript {
  private readonly end: Pick<Entry, 'previous'> = {};
  private readonly index: Index = new Map();
  private readonly executions = new Matcher();

  get parts(): MessagePart[] {
    const parts: MessagePart[] = [];
    for (let entry = this.end.previous; entry; entry = entry.previous) parts.push(entry.part);
    return parts.reverse();
  }

  /** Adds what is known to be new. */
  append(parts: readonly MessagePart[]): void {
    this.add(parts, undefined);
  }

  /** Adds those of the parts that are not there yet, each before the next one that is. */
  merge(parts: readonly MessagePart[], matcher = new Matcher()): void {
    this.add(parts, matcher);
  }

  /** Joins a tool's own account of a call to the model's request for it. The tool may have got other arguments. */
  execute(call: MessagePart, outcome: readonly MessagePart[]): void {
    const isOpen = (entry: Entry): boolean => isUnpaired(entry) && entry.part.tool === call.tool;
    const asked = this.executions.take(this.index, [...byId(call), byText(call), byTool(call)], isOpen);
    const entry = asked ?? this.place(this.create(call));
    this.executions.taken.add(entry);
    entry.part = { ...call, text: call.text || entry.part.text };
    for (const part of outcome) {
      const added = this.place(this.create(part));
      if (part.type === 'tool_result') pair(entry, added);
    }
  }

  private add(parts: readonly MessagePart[], matcher: Matcher | undefined): void {
    const calls: Index = new Map();
    const answered = new Matcher();
    let unplaced: Entry[] = [];
    for (const part of parts) {
      const call = part.type === 'tool_result' ? this.callOf(part, calls, answered) : undefined;
      const known = matcher && this.find(part, call, matcher);
      const entry =
        known ?? this.create(call ? { ...part, tool: call.part.tool, action_id: call.part.action_id } : part);
      matcher?.taken.add(entry);
      if (call) pair(call, entry);
      if (part.type === 'tool_call') for (const key of [...byId(part), byTool(part), 'any']) append(calls, key, entry);
      if (!known) unplaced.push(entry);
      else if (!known.part.text) known.part = { ...known.part, text: part.text };
      // All removed reasoning reads the same, so it says nothing of the place.
      if (!known || part.type === 'reasoning') continue;
      for (const each of unplaced) this.place(each, known);
      unplaced = [];
    }
    for (const each of unplaced) this.place(each);
  }

  /** Some senders give a result another id than its call, or none. Others send the result without the history. */
  private callOf(result: MessagePart, calls: Index, answered: Matcher): Entry | undefined {
    const [id = ''] = byId(result);
    return answered.take(calls, [id, result.tool ? byTool(result) : 'any']) ?? this.index.get(id)?.at(-1);
  }

  private find(part: MessagePart, call: Entry | undefined, matcher: Matcher): Entry | undefined {
    // A result is recognised by its call, since a framework writes one result in several ways.
    if (call?.paired && !matcher.taken.has(call.paired)) return call.paired;
    if (part.type !== 'tool_call') return matcher.take(this.index, [byText(part)], call && isUnpaired);
    const keys = part.text ? [...callKeys(part), byText({ ...part, text: '' })] : [...byId(part), byTool(part)];
    return matcher.take(this.index, keys, (entry) => entry.part.tool === part.tool);
  }

  private create(part: MessagePart): Entry {
    const entry = { part };
    const keys = part.type === 'tool_call' ? [...callKeys(part), byTool(part)] : [byText(part)];
    for (const key of keys) append(this.index, key, entry);
    return entry;
  }

  private place(entry: Entry, before = this.end): Entry {
    entry.previous = before.previous;
    before.previous = entry;
    return entry;
  }
}
