// The customers of the example shop, whose latest release is worse: its instructions are longer, and for one tenant it
// looks orders up with a new tool that often times out.
import { ATTR } from '../conventions.js';
import RECORDINGS from './recordings.json' with { type: 'json' };
import type { Recording } from './replay.js';
import { TENANT_ATTRIBUTE } from './settings.js';
import { endingAt, replacing, withFailedTool, withMoreInput, withText } from './vary.js';

export const [OLD_RELEASE, NEW_RELEASE] = ['1.3.0', '1.4.0'];

const { orderStatus, stock, smallRefund, largeRefund } = RECORDINGS;
// The lengths and periods here share no factor, so that every combination comes up, and in each demo as often.
const QUESTIONS = [orderStatus, stock, orderStatus, smallRefund, orderStatus, stock, orderStatus];
const TENANTS = ['acme', 'globex', 'acme', 'initech', 'globex'];
const ONE_IN = { escalation: 47, warehouseDown: 13, rateLimit: 67, vote: 3, dislike: 11 };
const CUSTOMERS = 115;
const ADDED_INSTRUCTION_TOKENS = 180;

/** A score, without the run that it is for. */
export interface Feedback {
  readonly name: string;
  readonly score: number;
  readonly label?: string;
}

export interface Visit {
  readonly recording: Recording;
  readonly scores: readonly Feedback[];
}

/** The recording as a run of the shop's customer with this number. */
export function ofCustomer(recording: Recording, number: number, version: string): Recording {
  const tenant = TENANTS[number % TENANTS.length] ?? '';
  const named = withText(withText(recording, TENANT_ATTRIBUTE, tenant), ATTR.user, `customer-${number % CUSTOMERS}`);
  return { ...(version === NEW_RELEASE ? withMoreInput(named, ADDED_INSTRUCTION_TOKENS) : named), version };
}

function courseOf(number: number, version: string): { recording: Recording; wentWell: boolean } {
  const isDue = (period: number): boolean => number % period === period - 1;
  const asked = isDue(ONE_IN.escalation) ? largeRefund : (QUESTIONS[number % QUESTIONS.length] ?? stock);
  const badly = (recording: Recording) => ({ recording, wentWell: false });
  if (isDue(ONE_IN.rateLimit)) return badly(endingAt(asked, 'model_call', 'RateLimitError'));
  if (asked === stock && isDue(ONE_IN.warehouseDown)) return badly(withFailedTool(asked, 'ConnectionError'));
  if (asked === orderStatus && version === NEW_RELEASE && TENANTS[number % TENANTS.length] === 'globex') {
    const moved = replacing(asked, 'check_order_status', 'track_shipment');
    return number % 4 === 0
      ? { recording: moved, wentWell: true }
      : badly(endingAt(moved, 'tool_call', 'TimeoutError'));
  }
  return { recording: asked, wentWell: true };
}

/** A judge scores every run, and some customers vote. */
export function visitOf(number: number, version: string): Visit {
  const { recording, wentWell } = courseOf(number, version);
  const isLiked = wentWell && number % ONE_IN.dislike !== 0;
  const vote = { name: 'thumbs', score: Number(isLiked), label: isLiked ? 'up' : 'down' };
  const verdict = { name: 'helpfulness', score: (wentWell ? 4 : 1) + (number % 2) };
  return {
    recording: ofCustomer(recording, number, version),
    scores: number % ONE_IN.vote === 0 ? [verdict, vote] : [verdict],
  };
}
