// In SQL, source code and scripts, what follows a credential's name mostly says where the credential comes from.
import { excerpt, type Range } from './ascii.js';

/** More than the longest reference, so that the end of an excerpt is never taken for the end of one. */
const SAMPLE_BYTES = 256;
const NAME = '[a-z_]{1,40}';
const CREDENTIAL_NAME = '(?:[a-z]{1,12}_){0,4}(?:api|access)?(?:key|token|secret|password|pass|pwd)(?:_?hash)?';
const HOLDERS = 'self|this|process|os|req|request|config|settings|env|args|options|user|excluded';
const GETTERS = '(?:get|read|load|fetch|create|generate|hash)[a-z_]{0,24}';

/** Each is narrow enough that nobody would choose it for a password. */
const FORMS = {
  sqlParameter: '\\?|[?$:]\\d{1,3}|[@:]p\\d{1,3}|%s|%\\(\\w{1,40}\\)s',
  variable: `(?:[$:@]|[a-z]\\.)${CREDENTIAL_NAME}|api_?key|access_?token`,
  template: '\\$\\{[\\w.]{1,60}\\}|\\$\\{\\{ [\\w.]{1,60} \\}\\}',
  property: `(?:${HOLDERS})(?:\\.${NAME}){1,3}`,
  call: `(?:await )?(?:${NAME}\\.){0,2}(?:${NAME}\\(\\)|${GETTERS}\\(${NAME}\\))`,
  environment: `os\\.(?:getenv\\(|environ\\[|environ\\.get\\()["']\\w{1,60}["'][)\\]]`,
};
const REFERENCE = new RegExp(
  `^\`?(?:bearer )?(?:${Object.values(FORMS).join('|')})(?=[,;:)\\]}"'\`]*(?:\\s|$)|::|[,&]\\w+ ?=)`,
  'i',
);

/** Whether the unquoted value at `start` only stands for a credential: `$1`, `$API_KEY`, `self.token`, `read_token()`. */
export const isReference = (text: Range, start: number): boolean =>
  REFERENCE.test(excerpt(text, start, start + SAMPLE_BYTES));
