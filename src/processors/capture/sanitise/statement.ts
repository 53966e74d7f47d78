// What stays of a database's statement: the shape of SQL, and the command of anything else.
import { type DoubleQuotes, sanitiseSql } from './sql.js';

/** Any other system's query may be a question, as a vector database's is, and `delete my account` is no SQL. */
const SPEAKS_SQL = new RegExp(
  `sql postgres oracle maria db2 cockroach clickhouse redshift snowflake duckdb trino presto athena cassandra scylla
  bigquery spanner hive spark databricks h2 derby hana maxdb teradata firebird informix ingres interbase sybase vertica
  netezza tidb cosmos dynamodb couchbase influx intersystems turso d1 odbc jdbc`.replace(/\s+/g, '|'),
);
const QUOTES_NAMES = /postgres|cockroach|redshift|oracle|db2|snowflake|duckdb|trino|cassandra|clickhouse/;
const QUOTES_STRINGS = /mysql|maria|bigquery|spanner|hive|spark/;

/** The first word, after any comments and brackets. */
const FIRST_WORD = /^(?:[\s({["']|--[^\n]*\n|\/\*(?:[^*]|\*(?!\/))*\*\/)*([a-z][\w.]{0,31})/i;
const MAX_LEAD_LENGTH = 2048;
/** Words that start SQL and no other language, and those that start SQL too. */
const SURELY_SQL = /^(?:select|insert|update|delete|with|create|alter|drop|merge|begin|commit|rollback|savepoint)$/i;
const ALSO_SQL =
  /^(?:set|show|use|call|exec|execute|declare|pragma|explain|analyze|start|end|release|replace|upsert|truncate|copy|lock|vacuum|prepare|deallocate|describe|grant|revoke|refresh|listen|notify)$/i;
/** Those of Redis, Memcached, MongoDB and Cypher. */
const COMMAND = new RegExp(
  `^(?:(?:json\\.|ft\\.|b?[lrz]|[hmpsx]|hm)?(?:${`get set add del rem len pop push scan range revrange card score incr decr
  expire ttl exists keys read ack trim members ismember publish subscribe search`
    .split(/\s+/)
    .join(
      '|',
    )})(?:ex|nx|by|all|at|del|group|byscore)?|${`ping auth hello info select client multi exec eval evalsha script
  watch unlink quit append replace touch cas delete find insert update aggregate count distinct getmore findandmodify
  createindexes ismaster match create merge call`
    .split(/\s+/)
    .join('|')})$`,
  'i',
);

function doubleQuotesIn(system: string): DoubleQuotes {
  return QUOTES_NAMES.test(system) ? 'name' : QUOTES_STRINGS.test(system) ? 'string' : 'either';
}

/** `system` and `operation` are what the span says of itself, or empty. */
export function sanitiseStatement(statement: string, system: string, operation: string): string {
  const word = FIRST_WORD.exec(statement.slice(0, MAX_LEAD_LENGTH))?.[1] ?? '';
  const isSql = SPEAKS_SQL.test(system)
    ? SURELY_SQL.test(word) || ALSO_SQL.test(word)
    : system === '' && SURELY_SQL.test(word);
  if (isSql) return sanitiseSql(statement, doubleQuotesIn(system));
  return COMMAND.test(word) || word.toLowerCase() === operation.toLowerCase() ? word : '';
}
