export class RequestFailed extends Error {
  /** 0 when the collector did not answer. */
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** The answer's JSON text. Whatever goes wrong is a `RequestFailed`. */
export async function request(path: string, init?: RequestInit): Promise<string> {
  const unreachable = (): never => {
    throw new RequestFailed(0, 'The collector is not answering.');
  };
  const response = await fetch(path, init).catch(unreachable);
  if (response.ok) return response.text().catch(unreachable);
  const answer: { error?: unknown } | null = await response.json().catch(() => null);
  throw new RequestFailed(response.status, String(answer?.error ?? `The collector answered ${response.status}.`));
}

export const post = (path: string, body: unknown): Promise<string> =>
  request(path, { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) });
