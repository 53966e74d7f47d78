// ADK's messages in the form of the GenAI conventions.
import type { Content, InvocationContext, Part } from './types.js';

export const CREDENTIAL_REQUEST = 'adk_request_credential';
export const CONFIRMATION_REQUEST = 'adk_request_confirmation';
export const INPUT_REQUEST = 'adk_request_input';

function convertPart({ text, thought, functionCall, functionResponse, inlineData, fileData }: Part): object[] {
  if ((functionCall ?? functionResponse)?.name === CREDENTIAL_REQUEST) return [];
  if (functionCall) {
    return [{ type: 'tool_call', id: functionCall.id, name: functionCall.name, arguments: functionCall.args }];
  }
  if (functionResponse) {
    return [{ type: 'tool_call_response', id: functionResponse.id, response: functionResponse.response }];
  }
  if (inlineData) return [{ type: 'blob', mime_type: inlineData.mimeType }];
  if (fileData) return [{ type: 'uri', mime_type: fileData.mimeType, uri: fileData.fileUri }];
  return text ? [{ type: thought ? 'reasoning' : 'text', content: text }] : [];
}

export const convertParts = (parts: readonly Part[] = []): object[] => parts.flatMap(convertPart);

/** What a person would see of a message. */
export const spokenParts = (content: Content | undefined): object[] =>
  convertParts(content?.parts?.filter((part) => !part.thought && !part.functionCall && !part.functionResponse));

function roleOf({ role, parts }: Content): string {
  if (parts?.some((part) => part.functionResponse)) return 'tool';
  return role === 'model' ? 'assistant' : 'user';
}

/**
 * The messages that are new to the calling agent's model. They come from this invocation's events, not from the
 * request, whose history replays earlier runs that may have captured nothing.
 */
export function newMessages({ session, invocationId, agent, branch }: InvocationContext): object[] {
  const messages = [];
  for (let index = session.events.length - 1; index >= 0; index--) {
    const event = session.events[index];
    if (event?.invocationId !== invocationId) break;
    if (!event.content || (branch && event.branch && !branch.startsWith(event.branch))) continue;
    if (event.author === agent?.name && roleOf(event.content) === 'assistant') break;
    const parts = convertParts(event.content.parts);
    if (parts.length > 0) messages.push({ role: roleOf(event.content), parts });
  }
  return messages.reverse();
}
