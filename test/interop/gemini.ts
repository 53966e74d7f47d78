// A local stand-in for the Gemini API. It checks what the API checks of a request, and answers from a list.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

const KEY = 'local-key';
const USAGE = { promptTokenCount: 300, candidatesTokenCount: 20, thoughtsTokenCount: 50, totalTokenCount: 370 };

function faultOf({ contents, tools }, answer): string | undefined {
  const count = (content, kind) => content?.parts.filter((part) => part[kind]).length ?? 0;
  if (!contents.every(({ role, parts }) => ['user', 'model'].includes(role) && parts.length > 0)) return 'a bad turn';
  if (contents.at(-1).role !== 'user') return "the last turn is not the user's";
  if (
    [...contents, undefined].some(
      (content, index) => count(content, 'functionResponse') !== count(contents[index - 1], 'functionCall'),
    )
  ) {
    return 'function calls and responses do not pair up';
  }
  const declared = tools.flatMap(({ functionDeclarations }) => functionDeclarations.map(({ name }) => name));
  if (answer === undefined) return 'no answer is left';
  return answer.name && !declared.includes(answer.name) ? `${answer.name} is not declared` : undefined;
}

/** Each answer is a text or a function call. Gives the variables that lead Google's client here. */
export async function startGemini(answers: (string | object)[]): Promise<Record<string, string>> {
  const server = createServer(async (request, response) => {
    const answer = answers.shift();
    const isKnown =
      request.url === '/v1beta/models/gemini-2.5-flash:generateContent' && request.headers['x-goog-api-key'] === KEY;
    const body = await json(request);
    const fault = isKnown ? faultOf(body, answer) : 'an unknown model or key';
    const part = typeof answer === 'string' ? { text: answer } : { functionCall: answer, thoughtSignature: 'c2lnbmVk' };
    const candidates = [{ content: { role: 'model', parts: [part] }, finishReason: 'STOP' }];
    const reply = fault
      ? { error: { code: 400, status: 'INVALID_ARGUMENT', message: fault } }
      : { candidates, usageMetadata: USAGE, modelVersion: 'gemini-2.5-flash' };
    response.writeHead(fault ? 400 : 200, { 'content-type': 'application/json' }).end(JSON.stringify(reply));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { GEMINI_API_KEY: KEY, GOOGLE_GEMINI_BASE_URL: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}
