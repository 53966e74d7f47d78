// Writes a baseline over its earlier text, so that comments and layout stay and a diff shows only what changed.
import { isDeepStrictEqual } from 'node:util';
import {
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  type Node,
  Pair,
  parseDocument,
  Scalar,
  visit,
} from 'yaml';
import type { Baseline } from './baseline.js';

const LINE_WIDTH = 120;

const entriesOf = (value: object): [string, unknown][] =>
  (value instanceof Map ? [...value] : Object.entries(value)).filter(([, each]) => each !== undefined);

const isBlock = (value: unknown): value is object => typeof value === 'object' && value !== null;

/** Without quotes, `<<` would read back as a merge. */
const createKey = (name: string): Scalar => Object.assign(new Scalar(name), name === '<<' && { type: 'QUOTE_DOUBLE' });

/** Lists of names and blocks of figures take one line. */
function create(document: Document, value: unknown): Node {
  const node = document.createNode(value, { aliasDuplicateObjects: false });
  visit(node, {
    Pair(_, pair) {
      if (isScalar(pair.key)) pair.key = createKey(String(pair.key.value));
    },
    Seq(_, list) {
      list.flow = list.items.every(isScalar);
    },
    Map(_, block) {
      block.flow = block.items.every((pair) => isScalar(pair.value) && typeof pair.value.value === 'number');
    },
  });
  return node;
}

/** A variant is known by its behaviour, wherever it now stands in its list. */
function behaviourKey(variant: unknown): string {
  const { path, steps, outcome, escalated } = variant as Record<string, unknown>;
  return JSON.stringify([path, steps, outcome, escalated]);
}

/** The node, changed as little as possible to hold the value. */
function assign(document: Document, node: unknown, value: unknown): Node {
  if (isMap(node) && isBlock(value) && !Array.isArray(value)) {
    const wanted = new Map(entriesOf(value));
    const nameOf = ({ key }: Pair): string => String(isScalar(key) ? key.value : key);
    node.items = node.items.filter((pair) => wanted.has(nameOf(pair)));
    const pairs = new Map(node.items.map((pair) => [nameOf(pair), pair]));
    for (const [name, each] of wanted) {
      const pair = pairs.get(name);
      if (pair) pair.value = assign(document, pair.value, each);
      else node.items.push(new Pair(createKey(name), create(document, each)));
    }
    if (pairs.size === 0) node.flow = false;
    return node;
  }
  if (isSeq(node) && Array.isArray(value) && value.some(isBlock)) {
    const earlier = new Map(node.items.filter(isMap).map((item) => [behaviourKey(item.toJSON()), item]));
    node.items = value.map((each) => {
      const item = earlier.get(behaviourKey(each));
      earlier.delete(behaviourKey(each));
      return assign(document, item, each);
    });
    return node;
  }
  if (!isNode(node)) return create(document, value);
  // An alias is written out, since what it refers to may have changed.
  if (!isAlias(node) && isDeepStrictEqual(node.toJSON(), value)) return node;
  return Object.assign(create(document, value), { comment: node.comment, commentBefore: node.commentBefore });
}

export function writeBaseline(baseline: Baseline, earlierText: string): string {
  const document: Document = parseDocument(earlierText);
  document.contents = assign(document, document.contents, baseline);
  const text = document.toString({ lineWidth: LINE_WIDTH, flowCollectionPadding: false });
  return earlierText.includes('\r\n') ? text.replace(/\r?\n/g, '\r\n') : text;
}
