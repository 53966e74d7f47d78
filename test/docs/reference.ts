// The reference parts of the docs, made from the code that they describe.
import type { Command } from 'commander';
import { z } from 'zod';
import { createProgram } from '../../src/cli/program.js';
import { EXPORTER_SCHEMAS } from '../../src/config/exporters.js';
import { configSchema } from '../../src/config/schema.js';

const code = (text: string) => `\`${text}\``;

/** Padded as the formatter would pad it. */
function table(header: string[], body: string[][]) {
  const rows = [header, ...body].map((row) => row.map((cell) => cell.replaceAll('|', '\\|')));
  const widths = header.map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  const rule = widths.map((width) => '-'.repeat(width));
  const line = (row: string[]) => `| ${row.map((cell, column) => cell.padEnd(widths[column])).join(' | ')} |\n`;
  return rows.toSpliced(1, 0, rule).map(line).join('');
}

/** The schema that a user's value meets, without its wrappers, and what they say. */
function unwrap(schema) {
  const facts = { required: true, description: undefined, fallback: undefined, schema };
  for (;;) {
    const { def, description } = facts.schema;
    facts.description ??= description;
    if (['default', 'prefault', 'optional'].includes(def.type)) facts.required = false;
    facts.fallback ??= def.defaultValue;
    const inner = def.type === 'pipe' ? (def.in.def.type === 'transform' ? def.out : def.in) : def.innerType;
    if (inner === undefined) return facts;
    facts.schema = inner;
  }
}

const TYPE_NAMES = { string: 'text', boolean: 'true or false', object: 'block' };

function typeOf(wrapped): string {
  const { schema } = unwrap(wrapped);
  const { def } = schema;
  if (schema.meta()?.title) return schema.meta().title;
  if (def.format === 'url') return 'URL';
  if (def.type === 'enum' || def.type === 'literal') return (schema.options ?? def.values).map(code).join(', ');
  if (def.type === 'array') return `list of ${typeOf(def.element).replace(/^block$/, 'blocks')}`;
  if (def.type === 'record') return `map to ${typeOf(def.valueType).replace(/^block$/, 'blocks')}`;
  if (def.type === 'union')
    return def.options.some((each) => each.def.type === 'string') ? 'text' : def.options.map(typeOf).join(' or ');
  return TYPE_NAMES[def.type] ?? def.type;
}

function defaultOf({ required, fallback }) {
  if (required) return 'required';
  if (fallback === undefined || (typeof fallback === 'object' && Object.keys(fallback).length === 0)) return '';
  return code(Array.isArray(fallback) ? `[${fallback.join(', ')}]` : String(fallback));
}

/** `listed` holds the blocks that several keys share, so that each is spelled out once. */
function rowsOf(key: string, wrapped, listed: Map<object, string>, section: string): string[][] {
  const facts = unwrap(wrapped);
  const { def } = facts.schema;
  const row = [code(key), typeOf(wrapped), defaultOf(facts), facts.description ?? ''];
  const member = def.element ?? def.valueType;
  const { shape } = member ? unwrap(member).schema : facts.schema;
  if (shape === undefined) return [row];
  const path = `${key}${def.element ? '[]' : def.valueType ? '.NAME' : ''}`;
  const first = Object.values(shape)[0];
  if (key.endsWith('tls') && listed.has(first))
    return [row.with(3, `${row[3]} The keys of ${code(listed.get(first))}.`)];
  listed.set(first, `${section}.${path}`);
  const below = Object.entries(shape).flatMap(([name, each]) =>
    rowsOf(path ? `${path}.${name}` : name, each, listed, section),
  );
  return key && facts.description ? [row, ...below] : below;
}

export function configReference() {
  const listed = new Map();
  const sections = Object.entries(configSchema.shape).flatMap((entry) =>
    entry[0] === 'exporters'
      ? [entry, ...Object.entries(EXPORTER_SCHEMAS).map(([type, schema]) => [`exporters.${type}`, schema])]
      : [entry],
  );
  return sections
    .map(([name, schema]) => {
      const { description, schema: inner } = unwrap(schema);
      const isBlock = inner instanceof z.ZodObject;
      const rows = rowsOf(isBlock ? '' : name, schema, listed, name);
      const heading = `### ${code(name)}\n\n${isBlock && description ? `${description}\n\n` : ''}`;
      return heading + table(['Key', 'Type', 'Default', 'Meaning'], rows);
    })
    .join('\n');
}

const leavesOf = (command: Command, words: string[] = []) =>
  command.commands.length === 0
    ? [{ command, name: [...words, command.name()].join(' ') }]
    : command.commands.flatMap((child) => leavesOf(child, [...words, command.name()]));

export function cliReference() {
  const described = new Set();
  return leavesOf(createProgram())
    .map(({ command, name }) => {
      const help = command.createHelp();
      const options = command.options.map((option) => [code(option.flags), help.optionDescription(option)]);
      const repeated = options.filter((row) => described.has(row.join()));
      const rows = [
        ...command.registeredArguments.map((argument) => [code(argument.name()), argument.description]),
        ...options.filter((row) => !repeated.includes(row)),
      ];
      for (const row of options) described.add(row.join());
      const summary = `${command.description().replace(/^./, (letter) => letter.toUpperCase())}.\n`;
      const parts = [`### ${code(`${name} ${command.usage()}`)}\n`, summary];
      if (rows.length > 0) parts.push(table(['Argument or option', 'Meaning'], rows));
      if (repeated.length > 0)
        parts.push(`As above: ${repeated.map(([flags]) => code(/--[\w-]+/.exec(flags)[0])).join(', ')}.\n`);
      return parts.join('\n');
    })
    .join('\n');
}
