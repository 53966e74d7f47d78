// Each icon is strokes on a 16 by 16 grid.
const RING = 'M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2';

const STROKES = {
  agent:
    'M4.5 5h7A1.5 1.5 0 0 1 13 6.5v5a1.5 1.5 0 0 1-1.5 1.5h-7A1.5 1.5 0 0 1 3 11.5v-5A1.5 1.5 0 0 1 4.5 5M8 5V2.5M6 8.5v1M10 8.5v1',
  model_call: 'M8 2l1.6 4.4L14 8l-4.4 1.6L8 14l-1.6-4.4L2 8l4.4-1.6z',
  tool_call:
    'M13.5 5.2a3.4 3.4 0 0 1-4.6 3.6l-4.2 4.3a1.3 1.3 0 0 1-1.8-1.8l4.3-4.2a3.4 3.4 0 0 1 3.6-4.6L9 4.6l.5 1.9 1.9.5z',
  tool_result: 'M13 3.5v4a2 2 0 0 1-2 2H3M6 6.5l-3 3 3 3',
  message: 'M3.5 3h9a1 1 0 0 1 1 1v6a1 1 0 0 1-1 1H7l-3 2.5V11h-.5a1 1 0 0 1-1-1V4a1 1 0 0 1 1-1',
  state_change: 'M2 8h3.5M10.5 8H14M8 5.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5',
  artifact: 'M4 2h5l3.5 3.5V14H4zM9 2v3.5h3.5',
  handoff: 'M2.5 8h8M7.5 4.5 11 8l-3.5 3.5M13.5 3.5v9',
  escalation: 'M3.5 14V2.5M3.5 3h9l-2 3 2 3h-9',
  evaluation: 'M3.5 13V9M8 13V3M12.5 13V6.5',
  retrieval: 'M7 2.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 0 0 0-9M10.3 10.3l3.2 3.2',
  memory: 'M4 2.5h8v11l-4-3-4 3z',
  error: 'M8 2.5 14 13H2zM8 6.5V9M8 11v.1',
  blocked: `${RING}M3.8 3.8l8.4 8.4`,
  pending: `${RING}M8 5v3.2l2 1.3`,
  ok: 'M3.5 8.5l3 3 6-7',
  chevron: 'M6 4l4 4-4 4',
  link: 'M6.5 9.5l3-3M7 4.5l1-1a3 3 0 0 1 4.5 4.5l-1 1M9 11.5l-1 1A3 3 0 0 1 3.5 8l1-1',
  outside: 'M9.5 3H13v3.5M13 3 7.5 8.5M11.5 9.5V13H3V4.5h3.5',
  copy: 'M6 6h7v7H6zM10 3.5V3H3v7h.5',
  search: 'M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9M10.5 10.5l3 3',
  theme: 'M13.5 9.5A6 6 0 0 1 6.5 2.5a6 6 0 1 0 7 7',
  lock: 'M3.5 7h9v6.5h-9zM5.5 7V5a2.5 2.5 0 0 1 5 0v2',
  close: 'M4.5 4.5l7 7M11.5 4.5l-7 7',
} as const;

export type IconName = keyof typeof STROKES;

export const Icon = ({ name }: { name: IconName }) => (
  <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
    <path d={STROKES[name]} />
  </svg>
);
