// Real ADK agents on a scripted model.
import { setImmediate as turn } from 'node:timers/promises';
import { BaseLlm, FunctionTool, InMemoryRunner, LlmAgent, LogLevel, setLogLevel } from '@google/adk';
import { AgentcolPlugin } from '../../../src/hooks/index.js';

setLogLevel(LogLevel.ERROR);

export const USAGE = { promptTokenCount: 100, candidatesTokenCount: 10 };

export const reply = (...parts) => ({ content: { role: 'model', parts }, usageMetadata: USAGE });
export const say = (text) => reply({ text });
export const call = (name, args = {}) => reply({ functionCall: { name, args } });

/** A turn is a response or an error to throw, or a list of them for a stream. */
class ScriptedModel extends BaseLlm {
  constructor(private readonly nextTurn) {
    super({ model: 'gemini-2.5-flash' });
  }

  async *generateContentAsync(request) {
    for (const response of [this.nextTurn(request)].flat()) {
      await turn();
      if (response instanceof Error) throw response;
      yield structuredClone(response);
    }
  }

  connect() {
    return Promise.reject(new Error('no live mode'));
  }
}

/** `turns` is a list, or a function of the request. */
export const agent = (name, turns, config = {}) =>
  new LlmAgent({ name, model: new ScriptedModel(Array.isArray(turns) ? () => turns.shift() : turns), ...config });

export const tool = (name, execute, config = {}) => new FunctionTool({ name, description: name, execute, ...config });

export async function converse(root, { plugins = [new AgentcolPlugin()] } = {}) {
  const runner = new InMemoryRunner({ agent: root, plugins });
  const { id: sessionId } = await runner.sessionService.createSession({ appName: runner.appName, userId: 'user-1' });
  const start = (part = 'Hello', params = {}) => {
    const parts = [typeof part === 'string' ? { text: part } : part];
    return runner.runAsync({ userId: 'user-1', sessionId, newMessage: { role: 'user', parts }, ...params });
  };
  async function send(part?, params?) {
    const events = [];
    for await (const event of start(part, params)) events.push(event);
    return events;
  }
  return { sessionId, start, send };
}
