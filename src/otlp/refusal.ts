/** Only `unavailable` is worth retrying. The receivers turn each cause into their protocol's status. */
export type RefusalCause = 'malformed' | 'too_large' | 'unsupported' | 'unauthenticated' | 'forbidden' | 'unavailable';

/** Why a whole request was not taken. The message goes to the sender and the log, so it never quotes the payload. */
export class Refusal extends Error {
  override readonly name = 'Refusal';

  constructor(
    readonly kind: RefusalCause,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}
