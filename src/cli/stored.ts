// For the commands that open the ledger themselves.
import { pino } from 'pino';
import { createPricer } from '../actions/price.js';
import { labelAttributes } from '../config/labels.js';
import type { Config } from '../config/schema.js';
import type { StoreSettings } from '../ledger/open-store.js';
import { print } from './output.js';

export const storeSettings = ({ storage, labels, prices, price_table }: Config): StoreSettings => ({
  storage,
  labels: Object.keys(labelAttributes(labels)),
  price: createPricer(prices, price_table),
  now: Date.now,
  log: pino({}, { write: (line) => print(JSON.parse(line).msg) }),
  temporary: false,
});
