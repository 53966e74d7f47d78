// The page imports this file, so it imports nothing.

export const ROLES = ['ingest', 'metrics', 'view', 'view_content', 'admin'] as const;
export type Role = (typeof ROLES)[number];

/** What each role includes. */
export const GRANTS: Record<Role, readonly Role[]> = {
  ingest: ['ingest'],
  metrics: ['metrics'],
  view: ['view'],
  view_content: ['view', 'view_content'],
  admin: ROLES,
};

/** Who is asking. */
export interface Caller {
  /** The token's name, or `anonymous` where none is needed. */
  readonly name: string;
  /** With all that they include. */
  readonly roles: readonly Role[];
}
