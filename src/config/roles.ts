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

/** Service names, or undefined for all. */
export type Services = readonly string[] | undefined;

export const covers = (services: Services, service: string | undefined): boolean =>
  services === undefined || (service !== undefined && services.includes(service));

/** What a token or a group gives. */
export interface Grant {
  readonly roles: readonly Role[];
  readonly services?: Services;
}

/** Who is asking. */
export interface Caller {
  /** The token's or the user's name, or `anonymous` where none is needed. */
  readonly name: string;
  /** With all that they include. */
  readonly roles: readonly Role[];
  /** For the roles that hold in some services only. */
  readonly services?: Partial<Record<Role, readonly string[]>>;
  readonly via_proxy?: true;
}

export function callerOf(name: string, grants: readonly Grant[]): Caller {
  const giving = (role: Role) => grants.filter(({ roles }) => roles.some((held) => GRANTS[held].includes(role)));
  const roles = ROLES.filter((role) => giving(role).length > 0);
  const limits = roles
    .filter((role) => giving(role).every(({ services }) => services))
    .map((role) => [role, [...new Set(giving(role).flatMap(({ services }) => services ?? []))].sort()]);
  return { name, roles, services: limits.length > 0 ? Object.fromEntries(limits) : undefined };
}
