// Posts JSON to one URL. Loaded only when there is somewhere to post to.
import { Agent, EnvHttpProxyAgent } from 'undici';
import { clientTlsOptions } from '../access/tls.js';
import type { DestinationSettings } from '../config/alerts.js';
import { describeError } from '../exporters/destination.js';
import { headerEntries, mayUseProxy, USER_AGENT } from '../exporters/otlp.js';

export interface Failure {
  /** Names neither the URL nor the answer's body. */
  readonly problem: string;
  /** The receiver refused this very message, so sending it again cannot help. */
  readonly permanent?: boolean;
  readonly retryAfterMs?: number;
}

export interface Poster {
  post(json: string): Promise<Failure | undefined>;
  close(): Promise<void>;
}

/** All else, a 401 or 404 too, may be mended at the receiver while the alert waits. */
const REFUSALS = new Set([400, 413, 422]);

export function createPoster(url: URL, settings: DestinationSettings): Poster {
  const tls = settings.tls && clientTlsOptions(settings.tls);
  const dispatcher = mayUseProxy(url)
    ? new EnvHttpProxyAgent({ connect: tls, requestTls: tls })
    : new Agent({ connect: tls });
  const login = url.username && Buffer.from(decodeURIComponent(`${url.username}:${url.password}`)).toString('base64');
  const headers = {
    'user-agent': USER_AGENT,
    'content-type': 'application/json',
    ...(login && { authorization: `Basic ${login}` }),
    ...Object.fromEntries(headerEntries(settings.headers)),
  };
  const target = { origin: url.origin, path: url.pathname + url.search, method: 'POST', headers };

  return {
    async post(body) {
      try {
        const answer = await dispatcher.request({
          ...target,
          body,
          signal: AbortSignal.timeout(Math.ceil(settings.timeout)),
        });
        await answer.body.dump();
        const { statusCode } = answer;
        if (statusCode < 300) return undefined;
        const retryAfterMs = Number(answer.headers['retry-after']) * 1000 || undefined;
        return { problem: `it answered ${statusCode}`, permanent: REFUSALS.has(statusCode), retryAfterMs };
      } catch (error) {
        return { problem: describeError(error) };
      }
    },
    close: () => dispatcher.destroy(),
  };
}
