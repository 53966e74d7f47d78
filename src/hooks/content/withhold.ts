// Removes what other instrumentations recorded against the mode. The collector knows every dialect and fails closed;
// this list keeps the well-known content from leaving the process at all.
import { CONTENT, TEMP_PREFIX } from '../../conventions.js';
import { cleanText, isRecord, serialize } from './serialize.js';
import { isTempKey, type TempTexts } from './temp-texts.js';

const CONTENT_KEY = new RegExp(
  `^(${[
    ...Object.values(CONTENT).map((key) => key.replaceAll('.', '\\.')),
    String.raw`gcp\.vertex\.agent\.(llm_request|llm_response|tool_call_args|tool_response|data)`,
    String.raw`gen_ai\.(prompt|completion)(\.\d.*)?`,
    String.raw`gen_ai\.((agent|tool)\.description|tool\.definitions|retrieval\.(query\.text|documents))`,
    String.raw`(input|output)\.value`,
    String.raw`llm\.(input_messages|output_messages|prompts|prompt_template)(\..*)?`,
    String.raw`(retrieval\.documents|reranker\.(query|(in|out)put_documents)|embedding\.embeddings)(\..*)?`,
    String.raw`traceloop\.entity\.(input|output)`,
    String.raw`ai\.(prompt(\..*)?|values?|response\.(text|object|reasoning|toolCalls)|toolCall\.(args|result))`,
    String.raw`langfuse\.(observation|trace)\.(input|output)`,
  ].join('|')})$`,
);

/** Events whose body and attributes are a message. */
const MESSAGE_EVENT = /^gen_ai\.(\w+\.message|choice|content\..*)$/;
const MESSAGE_KEY = /^(content|message|tool_calls|tool\.result)$/;

export interface Allowance {
  readonly allowed: boolean;
  readonly tempTexts?: TempTexts | undefined;
}

const MAX_FOREIGN_LENGTH = 4 * 1024 * 1024;

export function withoutTempState<T>(value: T, { tempTexts }: Allowance): T | string {
  const options = { maxLength: MAX_FOREIGN_LENGTH, tempTexts };
  return typeof value === 'string' ? cleanText(value, options) : (JSON.parse(serialize(value, options)) as T);
}

function mentionsTemp(value: unknown, seen?: Set<unknown>): boolean {
  if (typeof value === 'string') return value.includes(TEMP_PREFIX);
  if (!isRecord(value) || ArrayBuffer.isView(value) || seen?.has(value)) return false;
  const visited = (seen ?? new Set()).add(value);
  return Object.entries(value).some(([key, member]) => isTempKey(key) || mentionsTemp(member, visited));
}

/** For a value that is not known to be content, such as state that the application logs. Any other stays as it is. */
export const withoutTempKeys = (value: unknown): unknown =>
  mentionsTemp(value) ? withoutTempState(value, { allowed: true }) : value;

/** Changes the attributes in place: the SDK has no call that removes one. */
export function withhold(attributes: Record<string, unknown>, allowance: Allowance, eventName = ''): void {
  const isMessage = MESSAGE_EVENT.test(eventName);
  for (const key of Object.keys(attributes)) {
    const isContent = CONTENT_KEY.test(key) || (isMessage && MESSAGE_KEY.test(key));
    if (isTempKey(key) || (isContent && !allowance.allowed)) delete attributes[key];
    else attributes[key] = isContent ? withoutTempState(attributes[key], allowance) : withoutTempKeys(attributes[key]);
  }
}

/** A stack without its first lines, which repeat the message. */
export function framesOf(stack: string, message: string): string {
  const frames = stack.replace(message, '').split('\n');
  return frames.filter((line) => /^\s+at .*(:\d+|<anonymous>|index \d+)\)?$/.test(line)).join('\n');
}
