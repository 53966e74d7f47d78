// The reference parts of the docs, made from the code that they describe.
import type { Command } from 'commander';
import { z } from 'zod';
import { createProgram } from '../../src/cli/program.js';
import { EXPORTER_SCHEMAS } from '../../src/config/exporters.js';
import { configSchema } from '../../src/config/schema.js';

const code = (text: string) => `\`${text}\``;
const capitalised = (text: string) => text.replace(/^./, (letter) => letter.toUpperCase());
const list = (items: string[]) => items.map((item) => `- ${item}\n`).join('');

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
/** Types of which a default is example enough. */
const EVIDENT_TYPES = ['text', 'true or false', 'number', 'duration', 'size', 'host:port', 'list of text'];

function typeOf(wrapped): string {
  const { schema } = unwrap(wrapped);
  const { def } = schema;
  if (schema.meta()?.title) return schema.meta().title;
  if (def.format === 'url') return 'URL';
  if (def.type === 'enum' && schema.options.includes('SPAN_AND_EVENT')) return 'mode';
  if (def.type === 'enum' && schema.options.includes('critical')) return 'severity';
  if (def.type === 'enum' || def.type === 'literal') return (schema.options ?? def.values).map(code).join(', ');
  if (def.type === 'array') return `list of ${typeOf(def.element).replace(/^block$/, 'blocks')}`;
  if (def.type === 'record') return `map to ${typeOf(def.valueType).replace(/^block$/, 'blocks')}`;
  if (def.type === 'union')
    return def.options.some((each) => each.def.type === 'string') ? 'text' : def.options.map(typeOf).join(' or ');
  return TYPE_NAMES[def.type] ?? def.type;
}

function defaultOf({ fallback }) {
  if (fallback === undefined || (typeof fallback === 'object' && Object.keys(fallback).length === 0)) return '';
  return code(Array.isArray(fallback) ? `[${fallback.join(', ')}]` : String(fallback));
}

interface Row {
  key: string;
  type: string;
  required: boolean;
  fallback: string;
  meaning: string;
}

function lineOf({ key, type, required, fallback, meaning }: Row) {
  const isEvident = type === 'block' || type === fallback || (fallback && EVIDENT_TYPES.includes(type));
  const notes = [isEvident ? '' : type, required ? 'required' : ''].filter(Boolean).join(', ');
  return `${code(key)}${fallback && ` = ${fallback}`}${notes && ` (${notes})`}: ${meaning}`;
}

/** A row for each key of a block, and for those below it. `tlsBlocks` collects the kinds of `tls`, to be listed once. */
function rowsOf(key: string, wrapped, tlsBlocks: Map<string, Row[]>): Row[] {
  const facts = unwrap(wrapped);
  const { def } = facts.schema;
  const { required, description: meaning = '' } = facts;
  const row = { key, type: typeOf(wrapped), required, fallback: defaultOf(facts), meaning };
  const member = def.element ?? def.valueType;
  const { shape } = member ? unwrap(member).schema : facts.schema;
  if (shape === undefined) return [row];
  const rowsUnder = (path: string) =>
    Object.entries(shape).flatMap(([name, each]) => rowsOf(path ? `${path}.${name}` : name, each, tlsBlocks));
  if (/(^|\.)tls$/.test(key)) {
    const side = 'ca_file' in shape ? 'client' : 'server';
    tlsBlocks.set(side, rowsUnder(''));
    return [{ ...row, meaning: `[TLS as a ${side}](#tls-as-a-${side}).` }];
  }
  const below = rowsUnder(`${key}${def.element ? '[]' : def.valueType ? '.NAME' : ''}`);
  return key && meaning ? [row, ...below] : below;
}

interface Section {
  title: string;
  text?: string;
  rows: Row[];
}

/** Takes the rows whose keys are in all the sections out of them. A row that differs from the first section's stays. */
function takeShared(sections: Section[]): Row[] {
  const shared = sections[0].rows.filter(({ key }) => sections.every(({ rows }) => rows.some((r) => r.key === key)));
  const lines = new Set(shared.map(lineOf));
  for (const section of sections) section.rows = section.rows.filter((row) => !lines.has(lineOf(row)));
  return shared;
}

/** Takes the rows below `path` out of a section, with keys that start after it. */
function takeBelow(section: Section, path: string): Row[] {
  const below = section.rows.filter(({ key }) => key.startsWith(`${path}.`));
  section.rows = section.rows.filter((row) => row.key !== path && !below.includes(row));
  return below.map((row) => ({ ...row, key: row.key.slice(path.length + 1) }));
}

function builtinAlerts(alerts: Section): Section {
  const rows = takeBelow(alerts, 'builtin');
  const severityOf = (name: string) => rows.find(({ key }) => key === `${name}.severity`)?.fallback;
  return {
    title: code('alerts.builtin'),
    text:
      'Set an alert to `false` to turn it off. Each also takes `enabled`, `severity`, whose default follows its name ' +
      'here, and `labels`, a map that is added to the alert for routing.',
    rows: rows
      .filter(({ key }) => !/^\w+\.(enabled|severity|labels)$/.test(key))
      .map((row) => ({ ...row, type: severityOf(row.key) ?? row.type })),
  };
}

function detectors(processors: Section): Section {
  const rows = takeBelow(processors, 'redaction.detectors');
  const [{ type, fallback }] = rows;
  const shorten = (row: Row) => ({ ...row, type: '', fallback: '', meaning: row.meaning.replace(/: `mask`.*/, '.') });
  return {
    title: code('processors.redaction.detectors'),
    text: `Each is one of ${type}; the default is ${fallback}. A hash is keyed, and equal for equal values.`,
    rows: rows.map((row) => (row.type === type && row.fallback === fallback ? shorten(row) : row)),
  };
}

function exporterTypes(sectionOf: (name: string, schema) => Section, receivers: Section): Section[] {
  const types = Object.entries(EXPORTER_SCHEMAS).map(([type, schema]) => sectionOf(`exporters.${type}`, schema));
  const having = (key: string) => types.filter(({ rows }) => rows.some((row) => row.key === key));
  const sharedBy = (title: string, sections: Section[]) => ({
    title,
    text: `For ${sections.map((section) => section.title).join(', ')}, unless its own section says otherwise.`,
    rows: takeShared(sections),
  });
  const kafka = {
    title: code('receivers.kafka'),
    text: receivers.rows.find(({ key }) => key === 'kafka').meaning,
    rows: takeBelow(receivers, 'kafka'),
  };
  return [
    sharedBy('Keys of exporters that forward', having('signals')),
    sharedBy('Keys of OTLP exporters', having('headers')),
    ...types,
    kafka,
    sharedBy('Keys for Kafka', [...having('brokers'), kafka]),
  ];
}

export function configReference() {
  const tlsBlocks = new Map<string, Row[]>();
  function sectionOf(name: string, schema): Section {
    const { description, schema: inner } = unwrap(schema);
    const isBlock = inner instanceof z.ZodObject;
    return { title: code(name), text: isBlock && description, rows: rowsOf(isBlock ? '' : name, schema, tlsBlocks) };
  }
  const blocks = Object.fromEntries(
    Object.entries(configSchema.shape).map(([name, schema]) => [name, sectionOf(name, schema)]),
  );
  const following = {
    processors: [detectors(blocks.processors)],
    exporters: exporterTypes(sectionOf, blocks.receivers),
    alerts: [builtinAlerts(blocks.alerts)],
  };
  return [
    ...Object.entries(blocks).flatMap(([name, section]) => [section, ...(following[name] ?? [])]),
    ...Array.from(tlsBlocks, ([side, rows]) => ({ title: `TLS as a ${side}`, rows })),
  ]
    .map(({ title, text, rows }) => `### ${title}\n\n${text ? `${text}\n\n` : ''}${list(rows.map(lineOf))}`)
    .join('\n');
}

const leavesOf = (command: Command, words: string[] = []) =>
  command.commands.length === 0
    ? [{ command, name: [...words, command.name()].join(' ') }]
    : command.commands.flatMap((child) => leavesOf(child, [...words, command.name()]));

/** Options that come together in many commands. Each group is described once, as `agentcol runs` has it. */
const OPTION_GROUPS = {
  connection: ['url', 'token', 'config', 'json'],
  scope: ['service', 'agent', 'session', 'label', 'since', 'until'],
  filter: ['user', 'tool', 'model', 'outcome', 'error-type', 'score', 'pattern'],
};

const optionsOf = (command: Command) =>
  command.options.map((option) => ({
    name: option.name(),
    line: `${code(option.flags)}: ${command.createHelp().optionDescription(option)}`,
  }));

export function cliReference() {
  const commands = leavesOf(createProgram());
  const ofRuns = optionsOf(commands.find(({ name }) => name === 'agentcol runs').command);
  const groups = Object.entries(OPTION_GROUPS).map(([title, names]) => ({
    title,
    lines: names.map((name) => ofRuns.find((option) => option.name === name).line),
  }));
  const described = new Set<string>();
  const sections = commands.map(({ command, name }) => {
    const options = optionsOf(command);
    const taken = groups.filter(({ lines }) => lines.every((line) => options.some((option) => option.line === line)));
    const own = options.filter(({ line }) => !taken.some(({ lines }) => lines.includes(line)));
    const repeated = own.filter(({ line }) => described.has(line));
    const items = [
      ...command.registeredArguments.map((argument) => `${code(argument.name())}: ${argument.description}`),
      ...own.filter((option) => !repeated.includes(option)).map(({ line }) => line),
    ];
    for (const { line } of own) described.add(line);
    const summary = [
      `${capitalised(command.description())}.`,
      taken.length > 0 && `Options: ${taken.map(({ title }) => `[${title}](#${title}-options)`).join(', ')}.`,
      repeated.length > 0 && `As above: ${repeated.map((option) => code(`--${option.name}`)).join(', ')}.`,
    ];
    const usage = `${name} ${command.usage()}`.replace(' [options]', '');
    return `### ${code(usage)}\n\n${summary.filter(Boolean).join(' ')}\n${items.length > 0 ? `\n${list(items)}` : ''}`;
  });
  const shared = groups.map(({ title, lines }) => `### ${capitalised(title)} options\n\n${list(lines)}`);
  return [...shared, ...sections].join('\n');
}
