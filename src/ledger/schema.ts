import type { Database } from './sql.js';

/** Raise it with any change to the tables or to the encoding of what they hold. */
export const FORMAT_VERSION = 1;

/** The tables of alerts and spend, in SQL that both databases take: TEXT, BIGINT, DOUBLE PRECISION. */
const REVIEW_TABLES: readonly string[] = [];

export const tablesOf = (_dialect: Database['dialect']): readonly string[] => REVIEW_TABLES;
