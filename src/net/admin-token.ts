import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { AccessSettings, TokenSettings } from '../config/access.js';
import { SettingError } from '../config/setting-error.js';

const TOKEN_BYTES = 24;

export const adminTokenFile = (directory: string): string => join(directory, 'admin.token');

/** The configured tokens, and the generated one if it is asked for, which is made when missing. */
export function allTokens(access: AccessSettings, directory: string): TokenSettings[] {
  if (!access.generate_admin_token) return access.tokens;
  const file = adminTokenFile(directory);
  if (!existsSync(file)) {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeFileSync(file, `${randomBytes(TOKEN_BYTES).toString('hex')}\n`, { mode: 0o600, flush: true });
  }
  const token = readFileSync(file, 'utf8').trim();
  if (token.length < TOKEN_BYTES) {
    throw new SettingError('access.generate_admin_token', `${file} holds no token; delete it to have a new one made`);
  }
  return [...access.tokens, { name: 'admin', token, roles: ['admin'] }];
}
