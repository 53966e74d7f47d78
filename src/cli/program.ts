// The commands and their options. Each command's code loads only when it runs, so that all of them start quickly.
import { Command, InvalidArgumentError, Option } from 'commander';
import { MEASURES } from '../actions/action.js';
import { ACTION_KINDS, RUN_OUTCOMES } from '../conventions.js';
import { PATTERN_ORDERS } from '../insights/answers.js';
import { VERSION } from '../version.js';

function count(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Write a whole number above zero.');
  return Number(text);
}

const collect = (value: string, earlier: readonly string[] = []): string[] => [...earlier, value];

/** Gathers `--label NAME=VALUE` as the API's parameters. */
function collectLabel(text: string, earlier: Readonly<Record<string, string>> = {}): Record<string, string> {
  const [, name, value] = /^(?:label\.)?([^=]+)=(.+)$/s.exec(text) ?? [];
  if (value === undefined) throw new InvalidArgumentError('Write NAME=VALUE, as in --label tenant=acme.');
  if (`label.${name}` in earlier) throw new InvalidArgumentError(`Give ${name} once: all filters must hold.`);
  return { ...earlier, [`label.${name}`]: value };
}

const configOption = (description: string): Option =>
  new Option('-c, --config <file>', description).env('AGENTCOL_CONFIG');

/** For a command that asks a running collector. */
const remote = (command: Command): Command =>
  command
    .addOption(new Option('--url <url>', "the collector's page (default: http://127.0.0.1:4319)").env('AGENTCOL_URL'))
    .addOption(new Option('--token <token>', 'a token, if the collector needs one').env('AGENTCOL_TOKEN'))
    .addOption(configOption("take the address and a token from the collector's configuration"))
    .option('--json', 'print JSON');

/** The filters that alerts have too. */
const located = (command: Command): Command =>
  remote(command)
    .option('--service <name>', 'only this service')
    .option('--agent <name>', 'only this agent')
    .option('--session <id>', 'only this session')
    .option('--label <name=value>', 'only with this value of a label, such as tenant=acme; repeatable', collectLabel)
    .option(
      '--since <time>',
      'from this time, such as 2027-01-31, 2027-01-31T09:00+01:00 or 24h (ago); UTC unless it says',
    )
    .option('--until <time>', 'before this time');

const filtered = (command: Command): Command =>
  located(command)
    .option('--user <id>', 'only this user')
    .option('--tool <name>', 'only with this tool')
    .option('--model <name>', 'only with this model')
    .option('--outcome <outcome>', `only with this outcome: ${RUN_OUTCOMES.join(', ')}`)
    .option('--error-type <type>', 'only with this type of error')
    .option('--score <condition>', 'only runs with such a score: a name, or as in "stars<3" or thumbs=down')
    .option('--pattern <id>', 'only runs of this pattern');

const pausable = (command: Command): Command =>
  remote(command)
    .argument('[agent]', "an agent's name")
    .option('--agent <name>', 'the same as the argument')
    .option('--session <id>', 'a session')
    .option('--run <id>', 'a run, by its invocation or trace id')
    .option('--user <id>', 'a user')
    .option('--label <name=value>', "a label's value, such as tenant=acme", collectLabel)
    .option('--service <name>', 'only in this service');

const limitOption = (): Option => new Option('-n, --limit <count>', 'how many to list').argParser(count).default(50);
const kindOption = (): Option => new Option('--kind <kind>', `only this kind of action: ${ACTION_KINDS.join(', ')}`);

export function createProgram(): Command {
  const program = new Command('agentcol')
    .description('An OpenTelemetry collector that understands AI agents')
    .version(VERSION);

  program
    .command('run')
    .description('start the collector')
    .addOption(configOption('the configuration; without one, the defaults'))
    .action(async (options) => (await import('./run.js')).run(options));

  program
    .command('demo')
    .description('play the example agents through a scratch collector, offline, and print the address of its page')
    .action(async () => (await import('./demo.js')).demo());

  program
    .command('validate')
    .description('check a configuration without starting')
    .argument('[file]', 'the configuration')
    .addOption(configOption('the same as the argument'))
    .action(async (file, options) => (await import('./validate.js')).validate(file ?? options.config));

  program
    .command('audit')
    .description('show what recorded telemetry holds, and what the configuration would do to it')
    .argument('<files...>', 'OTLP protobuf, JSON or JSON lines')
    .addOption(configOption('the configuration; without one, the defaults'))
    .option('--forwarded', 'only what would get past the collector')
    .option('--suggest-keep', 'print a `keep` list of the removed keys that look harmless')
    .option('--json', 'print JSON')
    .action(async (files, options) => (await import('./audit.js')).auditFiles(files, options));

  filtered(program.command('runs').description('list runs, newest first'))
    .option('--like <run>', 'only runs with the same path, outcome and error as this one')
    .option('--escalated', 'only runs with an escalation')
    .option('--tool-failed', 'only runs in which a tool call failed; with --tool, one of that tool')
    .option('--blocked', 'only runs in which something was blocked; with --tool, a call of that tool')
    .addOption(new Option('--sort <order>', 'largest first by this').choices(['time', 'cost_usd', 'duration_ms']))
    .addOption(limitOption())
    .action(async (options) => (await import('./lists.js')).runs(options));

  remote(program.command('show').description("show a run's timeline, or a session's path"))
    .argument('<id>', 'an invocation, trace or session id')
    .option('--plain', 'in sentences, for a reader who is no engineer')
    .action(async (id, options) => (await import('./show.js')).show(id, options));

  filtered(program.command('sessions').description('list sessions, most recently active first'))
    .option('--waiting', 'only those that wait for something, the longest first')
    .option('--step <name>', 'only those that wait at this step')
    .addOption(limitOption())
    .action(async (options) => (await import('./lists.js')).sessions(options));

  filtered(
    program.command('report').description('sum up each agent: latency, errors, escalations, tools, tokens, cost'),
  ).action(async (options) => (await import('./report.js')).report(options));

  filtered(program.command('breakdown').description('sum up runs, calls, tokens and cost in groups, largest first'))
    .requiredOption(
      '--by <dimensions>',
      'up to four, with commas between them, of label.NAME, score.NAME, service, agent, model, provider, tool, user, session, outcome, error_type',
      collect,
    )
    .addOption(new Option('--sort <measure>', 'largest first by this').choices(MEASURES).default('cost_usd'))
    .addOption(limitOption())
    .action(async (options) => (await import('./breakdown.js')).breakdown(options));

  filtered(program.command('compare').description('tell whether the runs of b are better or worse than those of a'))
    .argument('<a>', 'the value to compare with, such as 1.3; by time, a stretch such as 14d..7d')
    .argument('<b>', 'the value to judge, such as 1.4; by time, a stretch such as 7d..')
    .option(
      '--by <dimension>',
      'a label, or time, service, agent, model, provider, tool, user, session, outcome, error_type, score.NAME',
      'version',
    )
    .option('--all', 'also show the tools without a clear change')
    .action(async (a, b, options) => (await import('./compare.js')).compare(a, b, options));

  filtered(program.command('patterns').description('group runs by their path, outcome and error, commonest first'))
    .option('--new', 'only patterns first seen after --since, or without that, in the last day')
    .option('--like <run>', 'only the pattern of this run')
    .addOption(new Option('--sort <order>', 'largest first by this').choices(PATTERN_ORDERS))
    .addOption(limitOption().default(20))
    .action(async (options) => (await import('./patterns.js')).patterns(options));

  filtered(program.command('tail').description('print actions as they arrive'))
    .addOption(kindOption())
    .action(async (options) => (await import('./tail.js')).tail(options));

  filtered(program.command('export').description('print every recorded action, without content, in order of arrival'))
    .addOption(kindOption())
    .addOption(
      new Option('--format <format>', 'JSON lines or CSV').choices(['jsonl', 'csv']).default('jsonl').conflicts('json'),
    )
    .action(async (options) => (await import('./export.js')).exportActions(options));

  located(program.command('alerts').description('list alerts, newest first'))
    .option('--open', 'only those that fire and are not acknowledged, the most urgent first')
    .addOption(limitOption())
    .action(async (options) => (await import('./alerts.js')).alerts(options));

  remote(program.command('acknowledge').description('say that an alert is being seen to'))
    .argument('<alert>', "the alert's id")
    .option('--name <name>', "who you are (default: the token's name)")
    .option('--note <text>', 'what others should know')
    .action(async (id, options) => (await import('./alerts.js')).acknowledge(id, options));

  filtered(program.command('escalations').description('list the runs that escalated, and who closed each'))
    .option('--open', 'only those that nobody has closed')
    .addOption(limitOption())
    .action(async (options) => (await import('./alerts.js')).escalations(options));

  remote(program.command('close').description("close a run's escalation"))
    .argument('<run>', 'a run, invocation or trace id')
    .requiredOption('--name <name>', 'who you are')
    .option('--note <text>', 'what was done')
    .action(async (id, options) => (await import('./alerts.js')).close(id, options));

  remote(program.command('erase').description('erase every trace of some users or sessions, at once and for good'))
    .option('--user <id>', 'a user; repeatable', collect)
    .option('--users-from <file>', 'a file with one user id on each line, or - for standard input', collect)
    .option('--session <id>', 'a session; repeatable', collect)
    .option('--sessions-from <file>', 'the same for session ids', collect)
    .action(async (options) => (await import('./erase.js')).erase(options));

  pausable(
    program
      .command('pause')
      .description('pause an agent, session, run, user or label value; with none, list what is paused'),
  ).action(async (agent, options) => (await import('./pause.js')).pause(agent, options));

  pausable(
    program.command('resume').description('lift a pause; a budget that had paused starts again from zero'),
  ).action(async (agent, options) => (await import('./pause.js')).resume(agent, options));

  pausable(
    program
      .command('capture')
      .description('for a while, capture the content of an agent, session, run, user or label value; with none, list'),
  )
    .option('--for <duration>', 'how long, at most 7d (default: 1h)')
    .addOption(new Option('--end', 'end that capture now').conflicts('for'))
    .action(async (agent, options) => (await import('./capture.js')).capture(agent, options));

  program
    .command('rules')
    .description('work with alert rules')
    .command('test')
    .description('print the alerts that recorded telemetry would raise, and the traces that sampling would keep')
    .argument('<files...>', 'OTLP requests as protobuf, JSON or JSON lines, gzipped or not')
    .addOption(configOption('the configuration whose rules, budgets and sampling to try'))
    .option('--json', 'print JSON')
    .action(async (files, options) => (await import('./rules.js')).testRules(files, options));

  program
    .command('check')
    .description('compare runs with a baseline; exit with 0 if they match, 1 if not, and 2 if it cannot tell')
    .usage('--baseline <file> [options] [recordings...] [-- command...]')
    .argument('[recordings...]', 'OTLP files; or, after `--`, a command to run against a private receiver')
    .requiredOption('--baseline <file>', 'the expected behaviour, in YAML')
    .option('--update', 'write the baseline from these runs')
    .option('--junit <file>', 'write the result as JUnit XML too')
    .option('--markdown <file>', 'write the result as Markdown too')
    .addOption(configOption('the configuration whose labels, prices and processors to use'))
    .option('--json', 'print JSON')
    // Wrong usage must not look like a mismatch to a script.
    .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
    .action(async (words, options) => (await import('./check.js')).check(words, options));

  program
    .command('backup')
    .description('copy the data directory as it stands at one moment, also while its collector runs')
    .argument('<directory>', 'a new or empty directory, on which a collector can then start')
    .addOption(configOption("the collector's configuration"))
    .action(async (directory, options) => (await import('./backup.js')).backup(directory, options));

  program
    .command('repair')
    .description(
      'save what can be saved of a ledger that is damaged, missing or too old, or of one without its hash key',
    )
    .addOption(configOption('the configuration; stop its collector first'))
    .action(async (options) => (await import('./repair.js')).repair(options));

  program
    .command('migrate')
    .description('move the embedded ledger into the empty PostgreSQL database that storage.postgres names')
    .addOption(configOption('the configuration; stop its collector first'))
    .option('--keep', 'leave the embedded ledger in place')
    .action(async (options) => (await import('./migrate.js')).migrate(options));

  return program;
}
