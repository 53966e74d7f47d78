// What only the view of one run shows: settings, content, and why content is absent.
import { ATTR, parseCaptureMode } from '../conventions.js';
import type { Value } from '../otlp/values.js';
import type { Action, ActionDetail, ContentPart, Scalar } from './action.js';
import type { AssembledRun } from './assemble.js';
import { append } from './multimap.js';
import { isScalar, type Observation, SOURCE } from './observation.js';
import type { Node } from './tree.js';

const SETTING = /^gen_ai\.(?:request\.(.+)|response\.(finish_reasons))$/;

/** A log record with its span's messages, or a span with the content that the hooks sent on failure or on demand. */
const isCarrier = ({ kind, source, rare }: Observation): boolean =>
  kind === 'step' && (source === SOURCE.log || rare?.captureTrigger !== undefined);

/** For each action, the observations that tell of it: its own, and those that carry its span's content. */
export function observationsByAction({ primaries, nodes }: AssembledRun): Observation[][] {
  const carriers = new Map<Node, Observation[]>();
  for (const { observation, parent } of nodes.toSorted(
    (a, b) => a.observation.start - b.observation.start || a.observation.seq - b.observation.seq,
  )) {
    if (parent && isCarrier(observation)) append(carriers, parent, observation);
  }
  return primaries.map((primary) =>
    (primary.group ?? [primary]).flatMap((node) => [node.observation, ...(carriers.get(node) ?? [])]),
  );
}

export function detailOf(
  action: Action,
  observations: readonly Observation[],
  content: readonly ContentPart[],
  attributesOf: (observation: Observation) => Iterable<[string, Value]>,
  preview: string | undefined,
): ActionDetail {
  const settings = new Map<string, Scalar | Scalar[]>();
  const removed = new Set<string>();
  let mode = observations[0]?.resource.captureMode;
  const carrier = observations.find(({ rare }) => rare?.captureTrigger);
  // The later ones win. The action's own span says NO_CONTENT where a carrier says how its content was captured.
  for (const observation of [...observations.toReversed(), ...(carrier ? [carrier] : [])]) {
    for (const [key, value] of attributesOf(observation)) {
      const [, request, response] = SETTING.exec(key) ?? [];
      const setting = request ?? response;
      if (key === ATTR.captureMode) mode = parseCaptureMode(String(value));
      else if (key === ATTR.contentRemoved) for (const name of [value].flat()) removed.add(String(name));
      else if (setting && Array.isArray(value)) settings.set(setting, value.filter(isScalar));
      else if (setting && isScalar(value)) settings.set(setting, value);
    }
  }
  const refused = mode !== undefined && mode !== 'NO_CONTENT' && removed.size > 0;
  const absence = observations.some((observation) => observation.hasContent)
    ? 'expired'
    : refused
      ? 'not_permitted'
      : 'not_captured';
  // With the spread first, V8 takes twenty times as long, and a run can have ten thousand actions.
  return {
    response_id: observations.find((observation) => observation.responseId !== undefined)?.responseId,
    settings: settings.size > 0 ? Object.fromEntries(settings) : undefined,
    capture_mode: mode,
    capture_trigger: carrier?.rare?.captureTrigger,
    content,
    preview,
    content_absent: content.length === 0 ? absence : undefined,
    content_removed: removed.size > 0 ? [...removed] : undefined,
    ...action,
  };
}
