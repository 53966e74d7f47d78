import { type ActionDetail, type CostSource, hasContent, isCacheUseUnknown } from '../../actions/action.js';
import { describeAction } from '../../actions/sentence.js';
import { isJsonObject, parseExact } from '../../exact-json.js';
import { runPath } from '../address.js';
import { useJaegerLink } from '../data/status.js';
import { clip, compact, dollars, duration, exactTime, whole } from '../format.js';
import { ActionBadge, OUTCOME_WORDS, toneOf } from '../parts/badge.js';
import { Id } from '../parts/copy.js';
import { Icon } from '../parts/icon.js';
import { type Fact, Facts } from '../parts/layout.js';
import { ABSENCE_WORDS } from './absence.js';
import { plainText, summaryOf } from './content.js';
import { Content, NoContent } from './content-view.js';
import { isTool, KIND_WORDS } from './kinds.js';

const GLANCE_LENGTH = 40;
const QUOTE_LENGTH = 200;
const GLANCE_ITEMS = 8;

const glance = (value: unknown): string =>
  clip(plainText(typeof value === 'string' ? JSON.stringify(value) : value, 0), GLANCE_LENGTH);

function valueIn({ content }: ActionDetail, role: 'result' | 'state'): unknown {
  const part = content.find((part) => part.role === role && !part.truncated);
  return part && parseExact(part.text);
}

/** `refund(amount: 150)`, or without content `refund(amount: number)`. */
function signatureOf(action: ActionDetail): string | undefined {
  const values = action.preview && parseExact(action.preview);
  const listed = isJsonObject(values)
    ? Object.entries(values).map(([name, value]) => `${plainText(name)}: ${glance(value)}`)
    : action.argument_types?.map((typed) => typed.replace(/:(?=\w+$)/, ': '));
  if (!listed) return action.tool;
  return `${action.tool ?? ''}(${listed.slice(0, GLANCE_ITEMS).join(', ')}${listed.length > GLANCE_ITEMS ? ', …' : ''})`;
}

function changesOf(action: ActionDetail): string[] {
  const captured = valueIn(action, 'state');
  const values = new Map(Object.entries({ ...(isJsonObject(captured) ? captured : {}), ...action.state }));
  const keys = new Set([...Object.keys(action.state ?? {}), ...(action.state_keys ?? [])]);
  return [
    ...[...keys].map((key) => (values.has(key) ? `${key} = ${glance(values.get(key))}` : key)),
    ...(action.artifacts ?? []).map(({ name, version }) =>
      version === undefined ? name : `${name}, version ${version}`,
    ),
  ];
}

const quoteOf = ({ preview }: ActionDetail): string | undefined =>
  preview && `“${plainText(clip(preview, QUOTE_LENGTH))}”`;

function costOf({ cost_usd, unpriced, no_usage }: ActionDetail): string | undefined {
  if (no_usage) return 'no usage reported';
  if (cost_usd === undefined) return unpriced && 'unpriced';
  return `${unpriced ? 'at least ' : ''}${dollars(cost_usd)}`;
}

const SOURCE_WORDS: Record<CostSource, string> = {
  own: 'Your own prices',
  stated: 'The sender',
  table: 'The price table',
};

/** The line under the sentence: the same action in an engineer's terms. */
function Particulars({ action }: { action: ActionDetail }) {
  const { input_tokens: input, output_tokens: output } = action;
  const result = valueIn(action, 'result');
  const notes = [
    action.kind === 'message' && quoteOf(action),
    result !== undefined && `returned ${summaryOf(result)}`,
    (input || output) && `${compact(input ?? 0)} tokens in, ${compact(output ?? 0)} out`,
    costOf(action),
    isCacheUseUnknown(action) && 'cache use unknown',
    action.aggregate_usage && "for all the agent's calls",
    action.outcome === 'blocked' && action.reason && `reason: ${action.reason}`,
    action.outcome !== 'blocked' && action.policy && `allowed by ${action.policy}`,
    action.credentials_masked && 'a credential was masked',
  ].filter(Boolean);
  const code = [isTool(action) && signatureOf(action), ...changesOf(action).slice(0, GLANCE_ITEMS)].filter(Boolean);
  if (code.length + notes.length === 0) return null;
  return (
    <span class="card-particulars cut">
      {code.map((text) => (
        <code key={text}>{text}</code>
      ))}
      {notes.length > 0 && <bdi>{notes.join(' · ')}</bdi>}
    </span>
  );
}

export const settingFacts = ({ settings = {} }: ActionDetail): Fact[] =>
  Object.entries(settings).map(([name, value]) => [name, [value].flat().join(', ')]);

function tokensOf(total: number | undefined, shares: Record<string, number | undefined>): string | undefined {
  const parts = Object.entries(shares).flatMap(([name, tokens]) => (tokens ? `${whole(tokens)} ${name}` : []));
  return total === undefined ? undefined : whole(total) + (parts.length > 0 ? ` (${parts.join(', ')})` : '');
}

interface Usage {
  readonly input_tokens?: number;
  readonly output_tokens?: number;
  readonly cache_read_tokens?: number;
  readonly cache_write_tokens?: number;
  readonly reasoning_tokens?: number;
}

export const tokenFacts = (usage: Usage): Fact[] => [
  [
    'Input tokens',
    tokensOf(usage.input_tokens, { 'from cache': usage.cache_read_tokens, 'to cache': usage.cache_write_tokens }),
  ],
  ['Output tokens', tokensOf(usage.output_tokens, { reasoning: usage.reasoning_tokens })],
];

function factsOf(action: ActionDetail): Fact[] {
  const { evaluation, duration_ms: took, time_to_first_chunk_ms: firstChunk } = action;
  return [
    ['Kind', KIND_WORDS[action.kind]],
    ['Status', `${OUTCOME_WORDS[action.outcome]}${took === undefined ? '' : `, after ${duration(took)}`}`],
    ['Error', action.error_type],
    [action.outcome === 'blocked' ? 'Blocked by' : 'Allowed by', action.policy],
    ['Reason', action.reason],
    ['Waits for', action.waits_for],
    ['Handed to', action.to],
    ['Tool', action.tool],
    ['Arguments', action.preview === undefined && action.argument_types?.join(', ').replaceAll(':', ': ')],
    ['State written', action.state_keys?.join(', ')],
    ...Object.entries(action.state ?? {}).map(([key, value]): Fact => [key, plainText(value, 0)]),
    ['Artifacts', action.artifacts?.map(({ name }) => name).join(', ')],
    ['Score', evaluation && [evaluation.score, evaluation.label].filter((part) => part !== undefined).join(', ')],
    ['Model', action.model && [action.model, action.provider].filter(Boolean).join(', from ')],
    ['Release', action.response_model],
    ['Source', action.data_source],
    ...tokenFacts(action),
    ['Cost', costOf(action)],
    ['Priced by', action.cost_source && SOURCE_WORDS[action.cost_source]],
    ['Service tier', action.service_tier],
    ['First chunk', firstChunk !== undefined && `after ${duration(firstChunk)}`],
    ...settingFacts(action).filter(([name]) => name !== 'model'),
    ['Masked', action.credentials_masked?.join(', ')],
    ['Author', action.author],
    ['Time', exactTime(action.time)],
    ['Call id', action.tool_call_id && <Id id={action.tool_call_id} />],
    ['Span id', action.span_id && <Id id={action.span_id} />],
  ];
}

function CardBody({ action }: { action: ActionDetail }) {
  const { content_absent: absence, content_removed: removed, kind } = action;
  const jaeger = useJaegerLink(action.trace_id, action.span_id);
  const couldHaveContent =
    isTool(action) || ['model_call', 'message', 'retrieval', 'memory'].includes(kind) || removed !== undefined;
  return (
    <div class="card-body">
      {hasContent(action) && (
        <div class="card-content">
          <Content action={action} />
        </div>
      )}
      <Facts
        facts={[
          ...factsOf(action),
          [
            'Span',
            jaeger && (
              <a href={jaeger} target="_blank" rel="noreferrer">
                Open in Jaeger
              </a>
            ),
          ],
        ]}
      />
      {absence && !hasContent(action) && couldHaveContent && (
        <NoContent>
          {' '}
          {ABSENCE_WORDS[absence]}.{removed && ` The collector removed ${removed.join(', ')}.`}{' '}
        </NoContent>
      )}
    </div>
  );
}

interface CardProps {
  readonly action: ActionDetail;
  readonly isOpen: boolean;
  readonly isTarget: boolean;
  readonly onToggle: () => void;
}

export function Card({ action, isOpen, isTarget, onToggle }: CardProps) {
  const tone = toneOf(action);
  const isRoutine = tone === 'plain' && (action.kind === 'model_call' || action.kind === 'agent');
  return (
    <article class={`card ${tone} kind-${action.kind}${isRoutine ? ' routine' : ''}${isTarget ? ' target' : ''}`}>
      <div class="card-head">
        <button type="button" class="card-toggle" aria-expanded={isOpen} onClick={onToggle}>
          <span class="card-mark">
            <Icon name={action.outcome === 'blocked' ? 'blocked' : action.kind} />
          </span>
          <span class="card-text">
            <span class="card-sentence">{describeAction(action)}</span>
            <Particulars action={action} />
          </span>
          <ActionBadge action={action} />
          <span class="card-time">{action.duration_ms !== undefined && duration(action.duration_ms)}</span>
          <Icon name="chevron" />
        </button>
        <a
          class="quiet"
          href={runPath(action.run_id, action.id)}
          aria-label="Link to this action"
          title="Link to this action"
        >
          <Icon name="link" />
        </a>
      </div>
      {isOpen && <CardBody action={action} />}
    </article>
  );
}
