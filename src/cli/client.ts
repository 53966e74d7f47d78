// The commands' way to a running collector. It uses node:http, since fetch alone takes longer to load than a query.
import { readFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';

const DEFAULT_URL = 'http://127.0.0.1:4319';
/** Of silence. The stream sends a heartbeat well within it. */
const TIMEOUT_MS = 120_000;

export interface RemoteOptions {
  readonly url?: string;
  readonly token?: string;
  readonly config?: string;
  readonly json?: boolean;
}

export type Query = Readonly<Record<string, unknown>>;

/** The collector answered, and said no. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export interface Client {
  get<Answer>(path: string, query?: Query): Promise<Answer>;
  post<Answer>(path: string, body: object): Promise<Answer>;
  /** An answer that is read as it comes. */
  open(path: string, query: Query): Promise<IncomingMessage>;
}

export interface FilterOptions extends RemoteOptions {
  /** By `label.NAME`. */
  readonly label?: Readonly<Record<string, string>>;
  readonly errorType?: string;
  readonly toolFailed?: true;
}

/** A command's options as the API's parameters, whose names most of them bear. */
export function queryOf({ url, token, config, json, label, errorType, toolFailed, ...others }: FilterOptions): Query {
  return { ...others, ...label, error_type: errorType, tool_failed: toolFailed };
}

async function targetIn(file: string): Promise<{ url: string; token: string | undefined }> {
  const [{ loadConfig }, { urlOf }, { adminTokenFile }] = await Promise.all([
    import('../config/load.js'),
    import('../net/listen.js'),
    import('../net/admin-token.js'),
  ]);
  const { ui, access, storage } = (await loadConfig(file)).config;
  const strongest = (['admin', 'view_content', 'view'] as const).flatMap((role) =>
    access.tokens.filter(({ roles }) => roles.includes(role)),
  );
  // With a team's token, the answers would silently leave out all other services.
  const forAll = strongest.find(({ services }) => !services) ?? strongest[0];
  return {
    url: urlOf(ui.endpoint, ui.tls !== undefined),
    token: access.generate_admin_token ? readFileSync(adminTokenFile(storage.directory), 'utf8') : forAll?.token,
  };
}

async function refusalIn(response: IncomingMessage): Promise<ApiError> {
  const status = response.statusCode ?? 0;
  if (status === 401) {
    response.resume();
    return new ApiError(
      status,
      'the collector needs a token that it knows: set AGENTCOL_TOKEN, or pass --token or --config',
    );
  }
  const answer = await text(response)
    .then(JSON.parse)
    .catch(() => undefined);
  return new ApiError(
    status,
    answer?.error ?? `the server answered ${status}; is --url the address of the collector's page?`,
  );
}

export async function connect(options: RemoteOptions): Promise<Client> {
  // The file's token goes only to the file's address.
  const target = options.config !== undefined && options.url === undefined ? await targetIn(options.config) : undefined;
  const written = options.url ?? target?.url ?? DEFAULT_URL;
  const base = (/^https?:\/\//i.test(written) ? written : `http://${written}`).replace(/\/+$/, '');
  if (!URL.canParse(base)) throw new Error(`--url must be an address such as ${DEFAULT_URL}`);
  const { protocol, origin } = new URL(base);
  const { request } = await (protocol === 'https:' ? import('node:https') : import('node:http'));
  const token = (options.token ?? target?.token)?.trim();

  async function send(path: string, query: Query, body?: object): Promise<IncomingMessage> {
    const url = new URL(base + path);
    for (const [name, value] of Object.entries(query))
      if (value !== undefined) url.searchParams.set(name, String(value));
    const headers = {
      ...(token && { authorization: `Bearer ${token}` }),
      ...(body && { 'content-type': 'application/json' }),
    };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const sent = request(url, { method: body ? 'POST' : 'GET', headers, timeout: TIMEOUT_MS }, resolve);
      sent.on('timeout', () => sent.destroy(new Error('no answer in time')));
      sent.on('error', ({ code, message }: NodeJS.ErrnoException) => {
        const cause = code === 'ECONNREFUSED' ? 'start one with `agentcol run`, or name another with --url' : message;
        reject(new Error(`cannot reach a collector at ${origin}: ${cause}`));
      });
      sent.end(body && JSON.stringify(body));
    });
    if (response.statusCode !== 200) throw await refusalIn(response);
    return response;
  }

  async function read<Answer>(response: IncomingMessage): Promise<Answer> {
    const body = await text(response);
    if (!response.headers['content-type']?.includes('json')) throw new Error(`${origin} is not an agentcol collector`);
    return JSON.parse(body);
  }

  return {
    get: async (path, query = {}) => read(await send(path, query)),
    post: async (path, body) => read(await send(path, {}, body)),
    open: send,
  };
}
