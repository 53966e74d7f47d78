import { isAlias, isMap, isScalar, isSeq, LineCounter, type Node, parseDocument, type Scalar, visit } from 'yaml';
import { maskVariables } from './variables.js';

export type Path = readonly PropertyKey[];

export interface Problem {
  /** Absent for a key that the file does not have. */
  readonly line: number | undefined;
  readonly key: string;
  readonly message: string;
}

/** A YAML file with its variables filled in, which remembers where each key stands. */
export interface ConfigDocument {
  /** Faults of syntax or in variables. With any, the rest is of no use. */
  readonly problems: readonly Problem[];
  data(): unknown;
  /** The line of the key, or else of the nearest one above it. */
  lineOf(path: Path): number | undefined;
  /** The path of a key written with dots, whose names may hold dots too. */
  pathOf(key: string): Path;
  /**
   * Whether `8080` is a number or a text, and whether nothing is an empty block, depends on what the key takes.
   * Switches the value to its other reading, once. False when it has none.
   */
  reread(path: Path): boolean;
}

const YAML_REMEDIES: Record<string, string> = {
  TAB_AS_INDENT: 'indent with spaces, not tabs',
  DUPLICATE_KEY: 'this key stands twice in its block; merge the two',
  MULTIPLE_DOCS: 'the file holds a second document; remove the --- line',
  BLOCK_AS_IMPLICIT_KEY: 'check the indentation, and put a value that holds ": " in quotes',
  BAD_DQ_ESCAPE: 'a backslash in double quotes starts an escape; use single quotes',
  BAD_SCALAR_START: 'put a value that starts with this character in quotes',
};

/** In the indentation or after a key, as when copied from a web page. YAML takes it for a letter. */
const NO_BREAK_SPACE = /^[ -]*(?:[\w/.]+: *)?\u00a0/m;

/** What YAML would have made of the text, had it stood in the file. */
function asYaml(text: string): unknown {
  const parsed = parseDocument(text);
  return parsed.errors.length === 0 ? parsed.toJS() : text;
}

/** Without an environment, the file has no variables. */
export function readDocument(source: string, environment?: NodeJS.ProcessEnv): ConfigDocument {
  const masked = source.replace(/\r\n?/g, '\n');
  const variables = environment ? maskVariables(masked, environment) : { masked, expand: (text: string) => text };
  const lines = new LineCounter();
  const document = parseDocument(variables.masked, { lineCounter: lines, prettyErrors: false, merge: true });
  const lineAt = (node: Node): number => lines.linePos(node.range?.[0] ?? 0).line;
  const problems: Problem[] = document.errors.slice(0, 1).map(({ code, message, pos }) => ({
    line: lines.linePos(pos[0]).line,
    key: '',
    // After a colon the library quotes the file.
    message: `not valid YAML: ${YAML_REMEDIES[code] ?? message.replace(/: .*/s, '')}`,
  }));
  const pasted = NO_BREAK_SPACE.exec(variables.masked);
  if (pasted) {
    problems.push({
      line: lines.linePos(pasted.index).line,
      key: '',
      message: 'replace the no-break space with a plain one',
    });
  }
  const otherReadings = new Map<unknown, () => unknown>();

  function fillIn(node: Scalar, isKey: boolean): void {
    const written = node.value;
    if (typeof written === 'string') node.value = variables.expand(written);
    if (isKey) return;
    const { value, source: text } = node;
    if (value === null || (value === '' && written !== '')) {
      node.value = undefined;
      otherReadings.set(node, () => ({}));
    } else if (typeof value !== 'string') otherReadings.set(node, () => text);
    else if (value !== written) otherReadings.set(node, () => asYaml(value));
  }

  visit(document, {
    Scalar(place, node) {
      try {
        fillIn(node, place === 'key');
      } catch (error) {
        problems.push({ line: lineAt(node), key: '', message: (error as Error).message });
      }
    },
    Alias(_, node) {
      if (node.resolve(document) !== undefined) return;
      problems.push({
        line: lineAt(node),
        key: '',
        message: 'not valid YAML: put a value that starts with * in quotes',
      });
    },
  });

  function children(parent: unknown): { name: string; key: Node; value: unknown }[] {
    const node = isAlias(parent) ? parent.resolve(document) : parent;
    if (isSeq<Node>(node)) return node.items.map((item, index) => ({ name: String(index), key: item, value: item }));
    if (!isMap<Node, unknown>(node)) return [];
    return node.items.flatMap(({ key, value }) => {
      const name = isScalar(key) ? key.value : key;
      // The key of a merge, `<<`, is a symbol.
      return typeof name === 'symbol' ? children(value) : [{ name: String(name), key, value }];
    });
  }

  function find(path: Path): { line: number | undefined; node: unknown } {
    let line: number | undefined;
    let node: unknown = document.contents;
    for (const step of path) {
      const child = children(node).findLast(({ name }) => name === String(step));
      if (child) line = lineAt(child.key);
      node = child?.value;
    }
    return { line, node };
  }

  function pathOf(key: string, node: unknown): Path {
    const [child] = children(node)
      .filter(({ name }) => `${key}.`.startsWith(`${name}.`))
      .sort((left, right) => right.name.length - left.name.length);
    return child ? [child.name, ...pathOf(key.slice(child.name.length + 1), child.value)] : [];
  }

  return {
    problems,
    data: () => document.toJS() ?? {},
    lineOf: (path) => find(path).line,
    pathOf: (key) => pathOf(key, document.contents),
    reread(path) {
      const { node } = find(path);
      const other = otherReadings.get(node);
      if (!other || !isScalar(node)) return false;
      otherReadings.delete(node);
      node.value = other();
      return true;
    },
  };
}
