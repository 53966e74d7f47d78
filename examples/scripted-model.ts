// A stand-in for Gemini, so that the examples run offline. With GEMINI_API_KEY set they use the real one.
import { setTimeout as sleep } from 'node:timers/promises';
import { BaseLlm, type BaseLlmConnection, type LlmRequest, type LlmResponse, LogLevel, setLogLevel } from '@google/adk';

setLogLevel(LogLevel.ERROR);

const MODEL = 'gemini-2.5-flash';

/** What the model was last told: a text, or the result of a tool. */
interface Turn {
  text: string;
  tool?: string;
  result: Record<string, unknown>;
}

/** Answers with a text or a tool call. */
type Script = (turn: Turn) => string | { name: string; args: Record<string, unknown> };

const tokensIn = (value: unknown): number => Math.ceil(JSON.stringify(value).length / 4);

class ScriptedModel extends BaseLlm {
  constructor(private readonly script: Script) {
    super({ model: MODEL });
  }

  async *generateContentAsync({ contents, config }: LlmRequest): AsyncGenerator<LlmResponse, void> {
    const { text = '', functionResponse } = contents.at(-1)?.parts?.at(-1) ?? {};
    const answer = this.script({ text, tool: functionResponse?.name, result: functionResponse?.response ?? {} });
    await sleep(50);
    yield {
      content: { role: 'model', parts: [typeof answer === 'string' ? { text: answer } : { functionCall: answer }] },
      usageMetadata: { promptTokenCount: tokensIn([config, contents]), candidatesTokenCount: tokensIn(answer) },
    };
  }

  connect(): Promise<BaseLlmConnection> {
    throw new Error('The scripted model has no live mode.');
  }
}

export const geminiOr = (script: Script): BaseLlm | string =>
  process.env.GEMINI_API_KEY || process.env.GOOGLE_API_KEY || process.env.GOOGLE_GENAI_API_KEY
    ? MODEL
    : new ScriptedModel(script);
