// Lists of messages that were sent as one attribute for each field, such as `llm.input_messages.0.message.role`.

/** The list's name, and the path within it. */
const FLATTENED = /^(.+?)\.(\d{1,6}\..+)$/;
const MAX_PATH_LENGTH = 16;

type Field = readonly [path: readonly string[], text: string];

export function splitKey(key: string): { list: string; path: string[] } | undefined {
  const [, list, path] = FLATTENED.exec(key) ?? [];
  return list && path ? { list, path: path.split('.', MAX_PATH_LENGTH) } : undefined;
}

export function nested(fields: readonly Field[]): unknown {
  const branches = new Map<string, Field[]>();
  for (const [[head, ...rest], text] of fields) {
    if (head === undefined) return text;
    const branch = branches.get(head) ?? [];
    branch.push([rest, text]);
    branches.set(head, branch);
  }
  // An object lists its numeric keys in order.
  const object = Object.fromEntries([...branches].map(([head, below]) => [head, nested(below)]));
  return Object.keys(object).every((key) => /^\d+$/.test(key)) ? Object.values(object) : object;
}
