/** A setting that proves wrong only when used, such as a taken port. The command adds the file and line of its key. */
export class SettingError extends Error {
  override readonly name = 'SettingError';

  constructor(
    /** Such as `exporters.prometheus.endpoint` or `alerts.rules.0.when`. */
    readonly key: string,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}
