// An edge has no ledger, so it asks a core what agents have spent and whether they are paused.
import { Agent } from 'undici';
import type { Pricer } from '../actions/price.js';
import { roundUsd } from '../actions/summarise.js';
import type { EdgeSettings } from '../config/kafka.js';
import {
  type AnswerEvents,
  type BudgetAnswer,
  type BudgetQuery,
  type BudgetState,
  subjectsOf,
} from '../net/budget-protocol.js';
import { clientTlsOptions } from '../net/tls.js';
import type { Observability } from '../observability.js';
import { createLogLimit, describeError } from '../observability.js';
import { Refusal } from '../otlp/refusal.js';
import { priceEvents } from './event-costs.js';

const TIMEOUT_MS = 1000;
const CONNECTIONS = 16;
const MAX_REMEMBERED = 1000;
/** Beyond this many in one request, the core is asked only about its agents. */
const MAX_EXACT_QUERIES = 32;

export interface RemoteGuardDependencies extends Pick<Observability, 'log'> {
  readonly price: Pricer;
  readonly now: () => number;
}

function parametersOf(query: BudgetQuery): string {
  const parameters = new URLSearchParams(subjectsOf(query));
  for (const name of ['service', 'list', 'spend'] as const)
    if (query[name] !== undefined) parameters.set(name, query[name]);
  return parameters.toString();
}

const distinct = (queries: readonly BudgetQuery[]): BudgetQuery[] => [
  ...new Map(queries.map((query) => [parametersOf(query), query])).values(),
];

export function createRemoteGuard({ core, token, tls }: EdgeSettings, { price, now, log }: RemoteGuardDependencies) {
  const { origin, pathname } = new URL(core);
  const path = `${pathname.replace(/\/$/, '')}/budget`;
  const headers = token ? { authorization: `Bearer ${token}` } : {};
  const dispatcher = new Agent({ connect: clientTlsOptions(tls), connections: CONNECTIONS });
  const isDue = createLogLimit();
  /** The least recently answered first. */
  const lastAnswers = new Map<string, BudgetAnswer>();

  function remember(parameters: string, answer: BudgetAnswer): void {
    lastAnswers.delete(parameters);
    lastAnswers.set(parameters, answer);
    const [oldest = ''] = lastAnswers.keys();
    if (lastAnswers.size > MAX_REMEMBERED) lastAnswers.delete(oldest);
  }

  /** Undefined while the core gives no answer. */
  async function ask(query: BudgetQuery): Promise<BudgetAnswer | undefined> {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    let problem: string;
    try {
      const request = { origin, path: `${path}?${parametersOf(query)}`, method: 'GET', headers, signal };
      const { statusCode, body } = await dispatcher.request(request);
      if (statusCode === 200) return (await body.json()) as BudgetAnswer;
      await body.dump();
      problem = `it answered ${statusCode}`;
    } catch (error) {
      problem = describeError(error);
    }
    if (isDue('core')) log.warn(`Cannot ask the core at ${origin} about budgets: ${problem}`);
    return undefined;
  }

  /** While the core is away, its last answer about the agent is used, so that a paused agent stays paused. */
  async function askOrRecall(query: BudgetQuery): Promise<Omit<BudgetAnswer, 'pauses'> | undefined> {
    const key = parametersOf({ service: query.service, agent: query.agent, spend: query.spend });
    const answer = await ask(query);
    if (answer === undefined) return lastAnswers.get(key);
    const paused = answer.pauses.some(({ scope, id }) => scope === 'agent' && id === query.agent);
    remember(key, { ...answer, paused, pauses: [] });
    return answer;
  }

  const budgetState: BudgetState = async (query) => {
    const answer = await ask(query);
    if (answer === undefined) throw new Refusal('unavailable', 'this edge cannot reach its core');
    return answer;
  };

  const answerEvents: AnswerEvents = async (events) => {
    const { cost, own } = priceEvents(events, price, now());
    const exact = distinct(events);
    const queries =
      exact.length > MAX_EXACT_QUERIES
        ? distinct(events.map(({ service, agent, spend }) => ({ service, agent, spend })))
        : exact;
    const answers = await Promise.all(queries.map(askOrRecall));
    const spent = new Map(queries.map(({ agent }, at) => [agent, answers[at]?.total_cost_24h ?? 0]));
    const total = [...spent.values()].reduce((sum, usd) => sum + usd, cost);
    // The request is still on its way to the cores.
    return { ...own, paused: answers.some((answer) => answer?.paused), total_cost_24h: roundUsd(total), stale: true };
  };

  return { budgetState, answerEvents, close: (): Promise<void> => dispatcher.destroy() };
}
