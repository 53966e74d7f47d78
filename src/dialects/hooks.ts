import { ACTION_KINDS, ATTR, CONTENT, HOOKS_SCOPE, TRACKED_STATE_PREFIX } from '../conventions.js';
import type { Dialect } from './dialect.js';

/** agentcol's own attributes, as the hooks, AgentEvents and an earlier pass through the processors write them. */
export const hooks: Dialect = {
  name: 'agentcol hooks',
  scopes: [HOOKS_SCOPE],
  markers: ['agentcol.*'],
  spreads: [ATTR.captureMode, ATTR.invocationId, ATTR.credentialsMasked, 'agentcol.content.*'],
  operations: ACTION_KINDS,
  ids: [ATTR.feedbackServices, ATTR.invocationId, ATTR.artifactVersions, ATTR.toolCalls],
  names: [ATTR.policy, ATTR.artifactNames],
  declaredSafe: [`${TRACKED_STATE_PREFIX}*`],
  words: [
    ATTR.captureMode,
    ATTR.captureTrigger,
    ATTR.kind,
    ATTR.outcome,
    ATTR.bracket,
    ATTR.waitsFor,
    ATTR.correctedProvider,
    ATTR.argumentFingerprint,
    ATTR.reasonCode,
    ATTR.messageRole,
    ATTR.serviceTier,
    ATTR.requestId,
    ATTR.runningTotalOf,
    ATTR.feedbackId,
    ATTR.feedbackRun,
  ],
  numbers: ['agentcol.usage.*', ATTR.duration, ATTR.skipSummarization, ATTR.handsOff, ATTR.spansTraces],
  content: { state: [CONTENT.stateDelta] },
};
