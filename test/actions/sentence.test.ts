import { expect, test } from 'vitest';
import { describeAction, describeRun } from '../../src/actions/sentence.js';

const action = (kind, facts = {}) => ({ id: kind, kind, outcome: 'ok', author: 'support_agent', ...facts });
const tool = (name, facts = {}) => action('tool_call', { tool: name, ...facts });

test.each([
  [tool('check_order_status'), 'Support agent checked order status.'],
  [tool('lookupOrder'), 'Support agent looked up order.'],
  [action('handoff', { author: 'hr_coordinator', to: 'it_agent' }), 'HR coordinator handed over to IT agent.'],
  [tool('weather'), 'Support agent used weather.'],
  [
    tool('charge_card', { outcome: 'error', error_type: 'CardDeclined' }),
    'Support agent tried to charge card but it failed (card declined).',
  ],
  [
    tool('process_refund', { outcome: 'blocked', policy: 'refund_limit' }),
    'Support agent tried to process refund but was blocked by the refund limit policy.',
  ],
  [action('message', { author: 'user', role: 'user' }), 'The user sent a message.'],
  [
    action('state_change', { state: { current_step: 'WELCOME_SENT' } }),
    'Support agent moved to the step “welcome sent”.',
  ],
])('an action is a sentence: %#', (given, sentence) => {
  expect(describeAction(given)).toBe(sentence);
});

test('a run is its deeds', () => {
  const actions = [
    action('agent'),
    action('model_call'),
    tool('check_order_status'),
    tool('transfer_to_agent', { tool_call_id: 'c' }),
    action('handoff', { to: 'billing', tool_call_id: 'c' }),
    action('escalation', { reason: 'high_value_refund' }),
  ];
  expect(describeRun(actions)).toBe(
    'Checked order status → handed over to billing → escalated to a person (high value refund)',
  );
  expect(describeRun(actions.slice(0, 2))).toBe('Answered without using a tool');
});

test('a long run stays short', () => {
  expect(describeRun(new Array(500).fill(tool('search')))).toBe('Searched (500 times)');
  const phrases = describeRun(Array.from({ length: 10_000 }, (_, index) => tool(`get_${index}`))).split(' → ');
  expect(phrases).toEqual(['Got 0', 'got 1', 'got 2', 'got 3', '9993 more steps', 'got 9997', 'got 9998', 'got 9999']);
});

const GOING = { in_progress: true, outcome: 'pending' };
const ENDED = { in_progress: false, outcome: 'ok' };
const asked = (time, facts = {}) => action('model_call', { time, duration_ms: 5, ...facts });
const failed = { outcome: 'error', error_type: 'Timeout', duration_ms: 5 };

test.each([
  [[asked(0)], GOING, 'Has only asked the model so far'],
  [[asked(0, { finish_reason: 'tool_call' })], GOING, 'The model has asked for a tool'],
  [[asked(0, { finish_reason: 'tool_call' })], ENDED, 'The model asked for a tool, but no call was recorded'],
  [[asked(0)], { in_progress: false, outcome: 'partial' }, 'Asked the model'],
  [[action('agent')], GOING, 'Nothing done yet'],
  [[action('agent')], ENDED, 'Ended with no model or tool call recorded'],
  [[action('evaluation', { evaluation: { name: 'stars', score: 4 } })], ENDED, 'Was rated for stars: 4'],
  [[asked(0, failed), asked(10, failed), asked(20)], ENDED, 'Answered without using a tool (after 2 failed calls)'],
  [[asked(0, failed), asked(10), tool('send_invoice', { time: 20 })], ENDED, 'Sent invoice'],
  [[tool('search', { time: 0, ...failed }), tool('search', { time: 10 })], ENDED, 'Searched (after 1 failed attempt)'],
  [
    [tool('search', { time: 0, ...failed }), tool('search', { time: 1 })],
    ENDED,
    'Tried to search but it failed (timeout) → searched',
  ],
  [
    [tool('search', { time: 0 }), tool('search', { time: 10, ...failed })],
    ENDED,
    'Searched → tried to search but it failed (timeout)',
  ],
  [[asked(0), asked(10, failed)], { in_progress: false, outcome: 'error' }, 'Asked the model but it failed (timeout)'],
])('a run is headed by what is so: %#', (actions, ending, sentence) => {
  expect(describeRun(actions, ending)).toBe(sentence);
});
