import { z } from 'zod';
import { COMPARED_MEASURES, isScope, labelOfScope, type Scope } from '../conventions.js';
import { choice } from './delivery.js';
import { headersSchema } from './exporters.js';
import { type LabelSettings, requireLabel } from './labels.js';
import { clientTls, httpUrl, positiveDuration } from './scalars.js';

/** From the least to the most urgent. */
export const SEVERITIES = ['info', 'warning', 'critical'] as const;
export type Severity = (typeof SEVERITIES)[number];

/** The labels that the collector sets on what it sends to Alertmanager. */
const RESERVED_LABELS = ['alertname', 'severity', 'service', 'agent', 'alert_id'];
const IDENTIFIER = /^[A-Za-z_]\w*$/;

const severity = choice(SEVERITIES);
const text = z.union([z.string(), z.number(), z.boolean()], { error: 'write a text' }).transform(String);

const labels = z
  .record(z.string(), text)
  .superRefine((value, context) => {
    for (const name of Object.keys(value)) {
      const refuse = (message: string): void => context.addIssue({ code: 'custom', path: [name], message });
      if (!IDENTIFIER.test(name)) refuse('name a label with letters, digits and underscores');
      if (RESERVED_LABELS.includes(name)) refuse('the collector sets this label itself; choose another name');
    }
  })
  .default({})
  .describe('Added to each alert, for routing.');

const rule = z.strictObject({
  name: z.string().min(1).max(128).describe("The alert's name."),
  when: z.string().min(1).describe('A CEL condition on `action`.'),
  severity: severity.default('warning').describe('How urgent the alert is.'),
  summary: z.string().max(500).optional().describe('One sentence for the reader of the alert.'),
  labels,
});

/** `false` is short for `{ enabled: false }`. */
function builtin<Shape extends z.ZodRawShape>(description: string, level: Severity, shape: Shape) {
  const settings = z.strictObject({
    enabled: z.boolean().default(true).describe('Whether the alert is raised.'),
    severity: severity.default(level).describe('How urgent the alert is.'),
    labels,
    ...shape,
  });
  return z
    .preprocess((value) => (typeof value === 'boolean' ? { enabled: value } : value), settings)
    .prefault({})
    .describe(description);
}

const builtins = z.strictObject({
  Escalation: builtin('An agent escalated.', 'warning', {}),
  AgentError: builtin('An agent failed.', 'critical', {}),
  GuardrailBlocked: builtin('A policy blocked an action.', 'warning', {}),
  ToolLoop: builtin('A run keeps calling one tool with the same arguments.', 'critical', {
    repeats: z.int().min(2).default(5).describe('Equal calls in one run that make a loop.'),
    ignore: z.array(z.string()).default([]).describe('Tools that are meant to be polled.'),
  }),
  HandoffLoop: builtin('Two agents keep handing a run back and forth, or several pass it round.', 'critical', {
    repeats: z.int().min(2).default(3).describe('Handoffs from one agent to the same other, in one run.'),
  }),
  CredentialInTelemetry: builtin('A credential was masked in what a service sent.', 'warning', {}),
  ExporterBacklog: builtin('An exporter is falling behind.', 'warning', {
    age: positiveDuration.prefault('5m').describe('The age of the oldest batch that it has not delivered.'),
    queue_share: z.number().positive().max(1).default(0.25).describe("The share of the queue's room that it holds."),
  }),
  ExporterDroppedData: builtin('An exporter gave up data that its backend would not take.', 'warning', {}),
  LedgerAtSizeCap: builtin(
    '`storage.max_size`, not the retention, decides how far back the record goes.',
    'warning',
    {},
  ),
  SessionStalled: builtin('A session has waited too long for a signal or a long-running tool.', 'warning', {
    after: positiveDuration.prefault('3d').describe('The limit at steps that have none of their own.'),
    steps: z.record(z.string(), positiveDuration).default({}).describe('The limit for each value of `current_step`.'),
  }),
  IllegalTransition: builtin('`current_step` made a move that is not declared. Needs `workflows`.', 'critical', {
    workflows: z
      .array(
        z.strictObject({
          service: z.string().optional().describe('The service that follows this workflow. Without it, every one.'),
          transitions: z.record(z.string(), z.array(text)).describe('For each step, the steps that may follow it.'),
        }),
      )
      .default([])
      .describe('The declared moves.'),
  }),
  LowEvaluationScore: builtin('An evaluation scored badly. Needs `below`, `above` or `evaluations`.', 'warning', {
    below: z
      .number()
      .optional()
      .describe('The lowest acceptable score of evaluations that have no limit of their own.'),
    above: z.number().optional().describe('The highest acceptable one instead, for `scores.lower_is_better`.'),
    evaluations: z.record(z.string(), z.number()).default({}).describe('The limit for each evaluation name.'),
  }),
  WorseVersion: builtin("A service's newest `version` is clearly worse than the one before.", 'warning', {
    min_change: z
      .number()
      .min(0)
      .default(0.1)
      .describe('The least change that counts, as a share of the earlier value.'),
    ignore: z.array(choice(COMPARED_MEASURES)).default([]).describe('Measures that raise no alert.'),
  }),
  BudgetWarning: builtin("Spend has reached a budget's `warn_at`.", 'warning', {}),
  BudgetExceeded: builtin('Spend has reached a budget. The pause holds even with this alert off.', 'critical', {}),
  BudgetUnpriced: builtin('A budget in dollars cannot count a call, since its model has no price.', 'warning', {}),
});

export const DESTINATION_KINDS = ['webhook', 'slack', 'alertmanager'] as const;

const destination = z
  .strictObject({
    webhook: httpUrl.optional().describe('A URL that takes each alert as JSON.'),
    slack: httpUrl.optional().describe('A Slack incoming webhook.'),
    alertmanager: httpUrl.optional().describe("Alertmanager's base URL, such as `http://127.0.0.1:9093`."),
    min_severity: severity.default('info').describe('Less urgent alerts are not sent here.'),
    headers: headersSchema.prefault({}).describe('Sent with each request.'),
    timeout: positiveDuration.prefault('10s').describe('How long one request may take.'),
    tls: clientTls.optional(),
  })
  .refine(
    (value) => DESTINATION_KINDS.filter((kind) => value[kind] !== undefined).length <= 1,
    'give each of webhook, slack and alertmanager a list item of its own',
  );

const scope = z
  .string()
  .toLowerCase()
  .refine(isScope, 'write agent, session, run, user or label.NAME')
  .transform((name) => name as Scope);

const budget = z
  .strictObject({
    agent: z.string().optional().describe('The agent whose model calls count. Without it, every one.'),
    service: z.string().optional().describe('The service whose model calls count. Without it, every one.'),
    each: scope
      .default('agent')
      .describe('What gets an allowance of its own: `agent`, `session`, `run`, `user` or `label.NAME`.'),
    usd: z.number().positive().optional().describe('The allowance in US dollars.'),
    tokens: z.int().positive().optional().describe('The allowance in input and output tokens together.'),
    per: positiveDuration.prefault('24h').describe('The rolling window.'),
    warn_at: z.number().positive().max(1).default(0.8).describe('The share of the allowance that raises a warning.'),
    pause: z.boolean().default(true).describe('Whether reaching the allowance pauses, or only alerts.'),
  })
  .refine((value) => (value.usd === undefined) !== (value.tokens === undefined), 'give either usd or tokens');

export const alertsSchema = z
  .strictObject({
    rules: z.array(rule).default([]).describe('Your own alerts on actions.'),
    builtin: builtins.prefault({}).describe('The built-in alerts. Set one to `false` to turn it off.'),
    budgets: z.array(budget).default([]).describe('Limits on spend.'),
    notify: z
      .array(destination)
      .default([])
      .describe('Where alerts go besides the log. An item whose URL is an unset variable is skipped.'),
    burst: z.int().positive().default(5).describe('Alerts of one name and agent that are sent singly in one interval.'),
    group_interval: positiveDuration.prefault('1m').describe('Further ones are sent as one count per interval.'),
    resolve_after: positiveDuration.prefault('15m').describe('How long an alert about a past event stays firing.'),
  })
  .superRefine(({ rules }, context) => {
    const taken = new Set(Object.keys(builtins.shape));
    rules.forEach(({ name }, index) => {
      const message = 'another rule or a built-in alert has this name; choose another';
      if (taken.has(name)) context.addIssue({ code: 'custom', path: ['rules', index, 'name'], message });
      taken.add(name);
    });
  })
  .describe('Alerts and budgets.');

export type AlertSettings = z.output<typeof alertsSchema>;
export type RuleSettings = z.output<typeof rule>;
export type BuiltinSettings = z.output<typeof builtins>;
export type DestinationSettings = z.output<typeof destination>;
export type BudgetSettings = z.output<typeof budget>;

/** Throws a `SettingError` for a budget of an unknown label. */
export function checkBudgetLabels(budgets: readonly BudgetSettings[], declared: LabelSettings): void {
  budgets.forEach(({ each }, index) => {
    const name = labelOfScope(each);
    if (name !== undefined) requireLabel(`alerts.budgets.${index}.each`, name, declared);
  });
}
