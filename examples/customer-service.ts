// An ADK agent serves four customers. A refund of more than $100 is escalated to a person.
import { FunctionTool, InMemoryRunner, LlmAgent, stringifyContent } from '@google/adk';
import { AgentcolPlugin, DEFAULT_TRACK_STATE, startTelemetry } from 'agentcol/hooks';
import { z } from 'zod';
import { geminiOr } from './scripted-model.js';

startTelemetry({ serviceName: process.env.OTEL_SERVICE_NAME ?? 'customer-service' });

const checkOrderStatus = new FunctionTool({
  name: 'check_order_status',
  description: 'Tells where an order is.',
  parameters: z.object({ order_id: z.string() }),
  execute: ({ order_id }) => ({ summary: `Order ${order_id} has shipped and arrives on Friday.` }),
});

const processRefund = new FunctionTool({
  name: 'process_refund',
  description: 'Refunds an amount in dollars.',
  parameters: z.object({ order_id: z.string(), amount: z.number() }),
  execute({ order_id, amount }, context) {
    context?.state.set('transaction_amount', amount);
    if (amount > 100 && context) {
      context.state.set('escalation_reason', 'high_value_refund');
      context.actions.escalate = true;
      return { summary: `A colleague will review the refund of $${amount} for order ${order_id}.` };
    }
    return { summary: `$${amount} for order ${order_id} is on its way back to you.` };
  },
});

const checkInventory = new FunctionTool({
  name: 'check_inventory',
  description: 'Tells how many of a product are in stock.',
  parameters: z.object({ product: z.string() }),
  execute: ({ product }) => ({ summary: `There are 12 of the ${product} in stock.` }),
});

const agent = new LlmAgent({
  name: 'customer_service',
  instruction: 'Help the customer with exactly one tool call, then answer in one sentence.',
  tools: [checkOrderStatus, processRefund, checkInventory],
  model: geminiOr(({ text, tool, result }) => {
    if (tool) return String(result.summary);
    const order_id = /ORD-\d+/.exec(text)?.[0];
    const amount = Number(/\$(\d+)/.exec(text)?.[1]);
    if (amount) return { name: 'process_refund', args: { order_id, amount } };
    if (order_id) return { name: 'check_order_status', args: { order_id } };
    return { name: 'check_inventory', args: { product: 'desk lamp' } };
  }),
});

const runner = new InMemoryRunner({
  agent,
  plugins: [new AgentcolPlugin({ trackState: [...DEFAULT_TRACK_STATE, 'transaction_amount'] })],
});

const questions = {
  'customer-1': 'Where is my order ORD-1001?',
  'customer-2': 'Please refund $50 for order ORD-1002.',
  'customer-3': 'Order ORD-1003 arrived broken. I want my $150 back.',
  'customer-4': 'Is the desk lamp in stock?',
};

for (const [userId, text] of Object.entries(questions)) {
  console.log(`${userId}: ${text}`);
  for await (const event of runner.runEphemeral({ userId, newMessage: { parts: [{ text }] } })) {
    const answer = event.errorMessage ?? stringifyContent(event);
    if (answer) console.log(`  ${event.author}: ${answer}`);
  }
}
