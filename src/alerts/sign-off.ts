// A person's word that an alert is seen to, or an escalation dealt with. The first one stands.
import { covers, type Services } from '../config/roles.js';
import { BadQuery } from '../ledger/ledger.js';
import type { Database, Sql } from '../ledger/sql.js';
import type { SignOff } from './alert.js';
import { ALERT_ID, lockAlerts } from './tables.js';

export type Signature = Omit<SignOff, 'time'>;

/** The same request may come again. Another's is refused, so that its note is not lost unnoticed. */
export function keepFirst(first: SignOff, { name, note }: Signature, done: string): SignOff {
  if (first.name === name && first.note === note) return first;
  throw new BadQuery(`${first.name} has already ${done}`);
}

/** Needs `lockAlerts`. Leaves those that are acknowledged already. */
export const saveAcknowledgements = (sql: Sql, ids: readonly number[], signOff: SignOff): Promise<void> =>
  sql.insert(
    'alert_acknowledgements',
    ['alert_id', 'sign_off'],
    ids.map((id) => [id, JSON.stringify(signOff)]),
    'ON CONFLICT DO NOTHING',
  );

/** Undefined when there is no such alert. */
export async function acknowledgeAlert(
  database: Database,
  id: string,
  signOff: SignOff,
  services: Services,
): Promise<SignOff | undefined> {
  if (!ALERT_ID.test(id)) return undefined;
  const standing = await database.transaction(async (sql) => {
    await lockAlerts(sql);
    const [alert] = await sql.all<{ service: string | null; sign_off: string | null }>(
      'SELECT service, sign_off FROM alerts LEFT JOIN alert_acknowledgements ON alert_id = id WHERE id = ?',
      [Number(id)],
    );
    if (!alert || !covers(services, alert.service ?? undefined)) return undefined;
    if (alert.sign_off) return JSON.parse(alert.sign_off) as SignOff;
    await saveAcknowledgements(sql, [Number(id)], signOff);
    return signOff;
  });
  await database.sync();
  return standing && keepFirst(standing, signOff, 'acknowledged this alert');
}
