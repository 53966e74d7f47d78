// The words that programs use about their own work. The list has no pronoun, no name and no question word, and nothing
// about health, money owed, family or belief: a text made of these words says nothing about a person.
import { constants } from 'node:os';

const setOf = (words: string): ReadonlySet<string> => new Set(words.split(/\s+/));

/** These say nothing without another word. */
const FUNCTION_WORDS = setOf(`a after again all already an and any are as at be because been before being but by can
  cannot can't could couldn't did didn't does doesn't due during for from has have in into is isn't must no not of off on
  or out over such than the to too up via was wasn't were while with within without yet`);

/** Each stands for its regular forms too: `retry`, `retries`, `retried`, `retrying`. */
const STEMS = setOf(`abort accept access account ack acquire action active add address agent allocate allow api app
  application apply argument assert async attach attempt auth authenticate authentication authorization authorize
  available backend background backoff bad basket batch begin bind block body boot bootstrap breaker broken broker bucket
  buffer build built busy byte cache calculate call callback cancel cancelled canceled capacity cart catalog caught
  certificate change channel charge chat check checkout chunk circuit class clean cleanup clear cli client close cluster
  code collect collection column command commit compile complete completion component compute config configuration configure
  conflict connect connection constraint consume consumer container content context continue controller convert copy
  corrupt count crash create credential critical cron current cursor customer data database db deadline deadlock debug
  decline decode default degrade delay delete deliver delivery deny dependency deploy deprecate deserialize destroy detect
  dial directory disable discard disconnect disk dispatch division dns document domain done down download drain drop
  duplicate duration edit elapse email embed emit empty enable encode end endpoint enqueue enter entity entry environment eof
  error establish evaluate event evict exceed exception exec execute execution exhaust exist exit expect expire export
  external fail failure fallback fatal feature fetch field file filter filterchain find finish flag flush forbidden foreign format
  forward found function gateway generate generation get graceful gracefully graphql grpc handle handler handshake hang
  head header health healthy heartbeat hit hook host http https id idle ignore illegal import inbound incoming incomplete
  index info init initialise initialize input insert install instance insufficient integer internal interrupt invalid
  invalidate inventory invocation invoice invoke io item job json key large latency launch length limit list listen
  listener llm load local locate lock log login logout long lookup loop lost low mail main malformed many match maximum
  memory merge message method metric middleware migrate migration mismatch missing mode model module mutation network new
  next node none notification notify null number object occur offline offset ok open operation option order outbound
  outgoing output overflow overload page panic parameter parse partition password patch path pause payload payment peer
  pending permission permit persist ping pipe pipeline plugin poll pool port post prepare problem process processor
  produce producer product profile progress prompt property protocol provider proxy publish pull purge push put query
  question queue quota raise range rate reach read ready receive reconnect record recover redirect refresh refund refuse
  register reject relation release reload remote remove render reply report request require reserve reset resolve
  resolver resource respond response restart restore result resume retrieval retrieve retry return role rollback route
  router row rpc rsc rule run save scan schedule scheduler schema search security segment select send sent serialize serve server service
  session set settle setup ship shut shutdown sign signal signature size skip slow socket something span sql ssl stack
  stale start startup state statement status step stop storage store stream string submit subscribe subscription succeed
  success successful successfully support sync syntax system table task tcp template temporarily temporary tenant
  terminate thread threshold throttle thrown ticket time timeout tls token tool topic total trace transaction transform
  tree trigger truncate try type unable unauthenticated unauthorized unavailable uncaught undefined unexpected unexpectedly
  unhandled unhealthy unique unknown unprocessable unreachable unsupported update upgrade upload upstream url usage use
  user valid validate validation value verification verify version view violate violation wait warn warning webhook
  websocket went worker workflow write written wrong zero`);

const SYSTEM_ERRORS: ReadonlySet<string> = new Set([...Object.keys(constants.errno), 'ENOTFOUND', 'EAI_AGAIN']);
const MAX_TOKEN_LENGTH = 64;

function isKnown(word: string): boolean {
  if (STEMS.has(word) || FUNCTION_WORDS.has(word)) return true;
  const stem = word.replace(/(?:ing|e[ds]|s)$/, '');
  if (stem === word) return false;
  return [stem, `${stem}e`, stem.replace(/i$/, 'y'), stem.replace(/(.)\1$/, '$1')].some((form) => STEMS.has(form));
}

export const isFunctionWord = (word: string): boolean => FUNCTION_WORDS.has(word.toLowerCase());

/** Whether a token is made of these words alone: `failed`, `RESOURCE_EXHAUSTED`, `rateLimit`, `ECONNRESET`. */
export function isOperational(token: string): boolean {
  if (token.length > MAX_TOKEN_LENGTH) return false;
  return (
    SYSTEM_ERRORS.has(token) || token.split(/[_.-]|(?<=[a-z])(?=[A-Z])/).every((word) => isKnown(word.toLowerCase()))
  );
}

/** What follows one of these words is likely what somebody typed. */
export const INTRODUCES_INPUT =
  /^(?:q|ask(?:ed|ing)?|query|querying|question|search(?:es|ed|ing)?|lookup|find|prompt|input|message|reply|answer|said|says|wiki|define|translate|for|from|about)$/i;
