// `${env:NAME:-default}`, `${NAME}` and `${file:PATH}`, with `$$` for a dollar sign, as in the OpenTelemetry Collector.
import { readFileSync } from 'node:fs';

const REFERENCE = /\$\$|\$\{[^{}\r\n]*\}/g;
const VARIABLE = /^(?:env:)?([A-Za-z_]\w*)(?::-(.*))?$/i;
const FILE = /^file:(?!-)(.+)$/i;
/** From Unicode's private use area. */
const PLACEHOLDER = /\ue000(\d+)\ue001+/g;

export interface Variables {
  /** The file with a placeholder for each reference, whose braces YAML would take for its own inside `{ … }`. */
  readonly masked: string;
  /** Fills in the placeholders of one value, so that no variable can add keys. Throws when one cannot be. */
  expand(text: string): string;
}

function resolve(reference: string, environment: NodeJS.ProcessEnv): string {
  if (reference === '$$') return '$';
  const inside = reference.slice(2, -1);
  const file = FILE.exec(inside)?.[1];
  if (file !== undefined) return readFileSync(file, 'utf8').trim();
  const [, name, fallback] = VARIABLE.exec(inside) ?? [];
  if (name === undefined) {
    throw new Error(`write \${env:NAME}, \${env:NAME:-default} or \${file:PATH}, or $$ for a dollar sign`);
  }
  const value = fallback === undefined ? environment[name] : environment[name] || fallback;
  if (value !== undefined) return value;
  throw new Error(`the variable ${name} is not set; set it, or give a default: \${env:${name}:-default}`);
}

export function maskVariables(source: string, environment: NodeJS.ProcessEnv): Variables {
  const references: string[] = [];
  return {
    masked: source.replace(REFERENCE, (reference) => `\ue000${references.push(reference) - 1}\ue001`),
    expand: (text) => text.replace(PLACEHOLDER, (_, index) => resolve(references[index] ?? '', environment)),
  };
}
