// Posts JSON to one URL. Loaded only when there is somewhere to post to.
import type { DestinationSettings } from '../../config/alerts.js';
import { createDispatcher, postTo, retryAfterMs } from '../../net/http-client.js';
import { describeError } from '../../observability.js';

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

/** Any other status, a 401 or 404 too, is retried, since the receiver may yet be fixed. */
const REFUSALS = new Set([400, 413, 422]);

export function createPoster(url: URL, settings: DestinationSettings): Poster {
  const dispatcher = createDispatcher(url, settings.tls);
  const target = postTo(url, { 'content-type': 'application/json', ...settings.headers });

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
        return {
          problem: `it answered ${statusCode}`,
          permanent: REFUSALS.has(statusCode),
          retryAfterMs: retryAfterMs(answer),
        };
      } catch (error) {
        return { problem: describeError(error) };
      }
    },
    close: () => dispatcher.destroy(),
  };
}
