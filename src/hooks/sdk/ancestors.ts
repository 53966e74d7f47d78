// The attributes of the spans above a span, which an SDK does not keep. The collector takes labels and users from them.
import { type Attributes, type Context, type Span, trace } from '@opentelemetry/api';

const ABOVE = Symbol('agentcol ancestors');
/** Bounds what a span keeps alive where each span is started under the one before it. */
const MAX_ANCESTORS = 32;

interface SdkSpan {
  readonly attributes?: Attributes;
  readonly resource?: { readonly attributes: Attributes };
  /** The nearest first. */
  [ABOVE]?: readonly (Attributes | undefined)[];
}

export function noteAncestors(span: Span, context: Context): void {
  const parent = trace.getSpan(context) as SdkSpan | undefined;
  if (parent) (span as SdkSpan)[ABOVE] = [parent.attributes, ...(parent[ABOVE] ?? []).slice(1 - MAX_ANCESTORS)];
}

/** The value of one of the keys on the span, else on the nearest span above it, else on its resource. */
export function inheritedValue(span: Span, keys: readonly string[]): string | undefined {
  const { attributes, resource, [ABOVE]: above = [] } = span as SdkSpan;
  const values = [attributes, ...above, resource?.attributes].flatMap((holder) => keys.map((key) => holder?.[key]));
  return values.find((value) => value !== undefined && value !== '')?.toString();
}
