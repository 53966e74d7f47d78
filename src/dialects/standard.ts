import * as semconv from '@opentelemetry/semantic-conventions/incubating';
import { ATTR } from '../conventions.js';
import type { Dialect } from './dialect.js';

const SYNTAXES = {
  url: [
    semconv.ATTR_URL_FULL,
    semconv.ATTR_URL_ORIGINAL,
    semconv.ATTR_URL_PATH,
    semconv.ATTR_HTTP_URL,
    semconv.ATTR_HTTP_TARGET,
    semconv.ATTR_BROWSER_DOCUMENT_URL_FULL,
    semconv.ATTR_VCS_REPOSITORY_URL_FULL,
    semconv.ATTR_AWS_SQS_QUEUE_URL,
  ],
  query: [semconv.ATTR_URL_QUERY],
  route: [semconv.ATTR_HTTP_ROUTE, semconv.ATTR_URL_TEMPLATE, 'next.route', 'express.name'],
  host: [semconv.ATTR_SERVER_ADDRESS],
  clientAddress: [
    semconv.ATTR_CLIENT_ADDRESS,
    semconv.ATTR_HTTP_CLIENT_IP,
    semconv.ATTR_NETWORK_PEER_ADDRESS,
    semconv.ATTR_NET_PEER_IP,
    semconv.ATTR_NET_SOCK_PEER_ADDR,
  ],
  userAgent: [semconv.ATTR_USER_AGENT_ORIGINAL, semconv.ATTR_HTTP_USER_AGENT],
  statement: [semconv.ATTR_DB_QUERY_TEXT, semconv.ATTR_DB_STATEMENT, semconv.ATTR_DB_QUERY_SUMMARY],
  message: [
    semconv.ATTR_EXCEPTION_MESSAGE,
    semconv.ATTR_ERROR_MESSAGE,
    semconv.ATTR_OTEL_STATUS_DESCRIPTION,
    semconv.ATTR_RPC_JSONRPC_ERROR_MESSAGE,
    semconv.ATTR_FEATURE_FLAG_ERROR_MESSAGE,
  ],
  // .NET, Serilog, Logfire, Sentry, and the spellings that applications give it.
  template: [
    '{OriginalFormat}',
    'message_template.text',
    'logfire.msg_template',
    'sentry.message.template',
    'log.record.template',
    'log.template',
    'message.template',
    'message_template',
  ],
  stackTrace: [semconv.ATTR_EXCEPTION_STACKTRACE, semconv.ATTR_CODE_STACKTRACE],
} satisfies Dialect['syntaxes'];

/** The namespaces of the conventions that describe programs and machines. `user`, `file`, `geo` and others do not. */
const NAMESPACES = new Set(
  `aspnetcore aws az azure cassandra client cloud cloudevents cloudfoundry code container cpu db deployment dotnet error
  exception faas feature_flag gcp go graphql heroku host http jvm k8s kafka log message messaging net network nodejs os
  otel peer process rabbitmq rpc server service signalr telemetry thread url v8js webengine`.split(/\s+/),
);
/** Within those, the keys whose value can be an application's data, however short it is. */
const CARRIES_DATA =
  /[._](?:keys?|subject|content|document|original|value|tag|delete|copy_source|connection_string|fragment|subdomain|extension|command|command_args|command_line|working_directory|title|message)$|^(?:faas\.document\.name|client\.(?!port))/;
const NUMERIC = /[._](?:port|size|count|length|lineno|number|pid)$|^http\..*status_code$/;

const HAS_SYNTAX: ReadonlySet<string> = new Set(Object.values(SYNTAXES).flat());

const LISTED = Object.entries(semconv)
  .flatMap(([name, key]): string[] => (name.startsWith('ATTR_') && typeof key === 'string' ? [key] : []))
  .filter((key) => NAMESPACES.has(key.slice(0, key.indexOf('.'))) && !CARRIES_DATA.test(key) && !HAS_SYNTAX.has(key))
  .concat(semconv.ATTR_SERVER_ADDRESS, semconv.ATTR_FEATURE_FLAG_KEY, semconv.ATTR_USER_HASH);

/** What OpenTelemetry's instrumentations of web frameworks, queues and loggers add, beyond the conventions. */
const INSTRUMENTATION_KEYS =
  `asgi.event.type express.type koa.type fastify.type hapi.type hook.name plugin.name nestjs.type
  nestjs.controller nestjs.callback next.span_type graphql.field.name graphql.field.type celery.action celery.state
  celery.task_name http.error_name logger.name`.split(/\s+/);

/** The keys that describe a machine or runtime in several words. They are trusted only on resources and metrics. */
export const DESCRIPTIVE_KEYS: ReadonlySet<string> = new Set([
  semconv.ATTR_OS_DESCRIPTION,
  semconv.ATTR_OS_NAME,
  semconv.ATTR_OS_VERSION,
  semconv.ATTR_HOST_CPU_MODEL_NAME,
  semconv.ATTR_PROCESS_RUNTIME_NAME,
  semconv.ATTR_PROCESS_RUNTIME_DESCRIPTION,
  semconv.ATTR_PROCESS_EXECUTABLE_PATH,
  semconv.ATTR_WEBENGINE_DESCRIPTION,
  semconv.ATTR_JVM_GC_ACTION,
  semconv.ATTR_JVM_GC_CAUSE,
  semconv.ATTR_JVM_GC_NAME,
  semconv.ATTR_JVM_MEMORY_POOL_NAME,
  semconv.ATTR_JVM_BUFFER_POOL_NAME,
]);

/** The general OpenTelemetry conventions, and the content keys that no framework owns. */
export const standard: Dialect = {
  name: 'Standard attributes',
  markers: [
    'prompt',
    'prompts',
    'completion',
    'completions',
    'system_prompt',
    'user_prompt',
    'chat_history',
    'llm_*',
    '*.llm.*',
    '*.prompt',
    '*.prompts',
    '*.system_prompt',
    '*.user_prompt',
    '*.completion',
    '*prompt_text',
    '*prompt.text',
    '*completion_text',
    '*completion.text',
    '*system_instruction*',
    'tool_arguments',
    'tool_input',
    'tool_response',
    // Frameworks that have no dialect here.
    'genkit:*',
    'mlflow.span*',
    'langsmith.span.*',
    'braintrust.*_json',
    'haystack.*',
    'spring.ai.*',
  ],
  declaredSafe: [ATTR.service],
  words: [...LISTED.filter((key) => !NUMERIC.test(key)), ...INSTRUMENTATION_KEYS],
  ids: [
    semconv.ATTR_SERVICE_NAMESPACE,
    semconv.ATTR_SERVICE_VERSION,
    semconv.ATTR_SERVICE_INSTANCE_ID,
    semconv.ATTR_DEPLOYMENT_ENVIRONMENT,
    semconv.ATTR_DEPLOYMENT_ENVIRONMENT_NAME,
    semconv.ATTR_DB_NAMESPACE,
    semconv.ATTR_DB_NAME,
    semconv.ATTR_DB_OPERATION_NAME,
    semconv.ATTR_CODE_FUNCTION,
    semconv.ATTR_CODE_FUNCTION_NAME,
    semconv.ATTR_CODE_FILEPATH,
    semconv.ATTR_CODE_FILE_PATH,
    semconv.ATTR_CONTAINER_IMAGE_TAGS,
    semconv.ATTR_CONTAINER_IMAGE_REPO_DIGESTS,
    semconv.ATTR_THREAD_NAME,
  ],
  numbers: LISTED.filter((key) => NUMERIC.test(key)),
  syntaxes: SYNTAXES,
  inputs: [
    semconv.ATTR_PROCESS_COMMAND_ARGS,
    semconv.ATTR_PROCESS_COMMAND_LINE,
    semconv.ATTR_PROCESS_ENVIRONMENT_VARIABLE('*'),
    semconv.ATTR_CONTAINER_COMMAND_ARGS,
    semconv.ATTR_CONTAINER_COMMAND_LINE,
    semconv.ATTR_URL_FRAGMENT,
    'geo.location.*',
    'db.*param*',
    'db.*bind*',
    'db.*.values*',
    'db.elasticsearch.path_parts.*',
    'graphql.variables*',
    'http.request.body',
    'http.request.body.content*',
    'http.request.param*',
    'http.request.query*',
    'http.*.header.*',
    'rpc.*.metadata.*',
    'rpc.*.header.*',
  ],
  aliases: { [ATTR.session]: [semconv.ATTR_SESSION_ID], [ATTR.user]: [semconv.ATTR_ENDUSER_ID] },
  content: {
    system: ['system_prompt'],
    input: ['prompt', 'prompts', 'user_prompt', 'chat_history'],
    output: ['completion', 'completions'],
    message: ['content', 'message'],
    error: [semconv.ATTR_EXCEPTION_MESSAGE, semconv.ATTR_EXCEPTION_STACKTRACE, semconv.ATTR_ERROR_MESSAGE, 'error'],
    reasoning: [
      'reasoning',
      'reasoning_content',
      'reasoning_text',
      'reasoning_summary',
      'reasoning_details',
      'reasoningText',
      'reasoningContent',
      'thinking_blocks',
      'thinking',
      'thought',
      'thoughts',
      'chain_of_thought',
    ].flatMap((word) => [word, `*.${word}`, `*.${word}.*`]),
  },
};
