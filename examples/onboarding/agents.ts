import { FunctionTool, LlmAgent, LongRunningFunctionTool } from '@google/adk';
import { z } from 'zod';
import { geminiOr } from '../scripted-model.js';

const sendWelcome = new FunctionTool({
  name: 'send_welcome_packet',
  description: 'Sends the welcome letter and the documents to sign.',
  execute(_args, context) {
    context?.state.update({ current_step: 'welcome_sent', pending_signals: ['documents_signed'] });
    return { status: 'sent' };
  },
});

const orderHardware = new LongRunningFunctionTool({
  name: 'order_hardware',
  description: 'Orders hardware. Its delivery is reported days later.',
  parameters: z.object({ item: z.string() }),
  execute(_args, context) {
    context?.state.update({
      current_step: 'hardware_provisioned',
      pending_signals: ['hardware_delivered'],
      hardware_call_id: context.functionCallId,
    });
    return { status: 'ordered' };
  },
});

const completeOnboarding = new FunctionTool({
  name: 'complete_onboarding',
  description: 'Closes the onboarding.',
  execute(_args, context) {
    context?.state.set('current_step', 'completed');
    return { status: 'completed' };
  },
});

const itAgent = new LlmAgent({
  name: 'it_agent',
  description: 'Provides hardware.',
  instruction: 'Order one laptop and wait. Complete the onboarding only once the laptop has been delivered.',
  tools: [orderHardware, completeOnboarding],
  model: geminiOr(({ tool, result }) => {
    if (!tool) return { name: 'order_hardware', args: { item: 'laptop' } };
    if (result.status === 'delivered') return { name: 'complete_onboarding', args: {} };
    return result.status === 'ordered' ? 'The laptop is ordered.' : 'Everything is ready for the first day.';
  }),
});

export const hrCoordinator = new LlmAgent({
  name: 'hr_coordinator',
  instruction: 'Send the welcome packet and wait. Once the documents are signed, transfer to it_agent.',
  tools: [sendWelcome],
  subAgents: [itAgent],
  model: geminiOr(({ text, tool }) => {
    if (tool) return 'The welcome packet is on its way.';
    if (text.includes('signed')) return { name: 'transfer_to_agent', args: { agentName: 'it_agent' } };
    return { name: 'send_welcome_packet', args: {} };
  }),
});
