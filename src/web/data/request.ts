export class RequestFailed extends Error {
  /** 0 when the collector did not answer. */
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export const NOT_ANSWERING = 'The collector is not answering.';
export const SIGN_IN_ENDED = 'Your sign-in has ended.';

const QUERY_TIMEOUT_MS = 120_000;
const COMMAND_TIMEOUT_MS = 8000;

async function request(path: string, init: RequestInit, silence: string): Promise<string> {
  const unreachable = (): never => {
    throw new RequestFailed(0, silence);
  };
  // A sign-on proxy that is asked for JSON refuses, and does not start a sign-in that nobody sees.
  const headers = { accept: 'application/json', ...init.headers };
  const response = await fetch(path, { ...init, headers, redirect: 'manual' }).catch(unreachable);
  if (response.ok) return response.text().catch(unreachable);
  const answer: { error?: unknown } | null = await response.json().catch(() => null);
  // The collector never redirects, and gives a reason for each refusal. So these come from a proxy.
  if (response.type === 'opaqueredirect' || (response.status === 401 && answer?.error === undefined))
    throw new RequestFailed(401, SIGN_IN_ENDED);
  throw new RequestFailed(response.status, String(answer?.error ?? `The collector answered ${response.status}.`));
}

/** Like `post`, it gives the answer's JSON text, and whatever goes wrong is a `RequestFailed`. */
export const get = (path: string, stop: AbortSignal): Promise<string> =>
  request(path, { signal: AbortSignal.any([stop, AbortSignal.timeout(QUERY_TIMEOUT_MS)]) }, NOT_ANSWERING);

export const post = (path: string, body: unknown): Promise<string> =>
  request(
    path,
    {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(COMMAND_TIMEOUT_MS),
    },
    `${NOT_ANSWERING} It may still act on the request.`,
  );
