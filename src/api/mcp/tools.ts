// The endpoints that an assistant may call, as tools. Their descriptions, parameters and roles are the routes' own.
import type { Tool } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { Refusal } from '../../otlp/refusal.js';
import { PATH_PARAMETER, type Route } from '../route.js';

/** Each is a GET route. `list` is the key of the list that makes its answer long. */
const TOOLS = [
  { name: 'find_patterns', path: '/api/patterns', list: 'patterns' },
  { name: 'compare', path: '/api/compare', list: 'changes' },
  { name: 'get_summary', path: '/api/summary' },
  { name: 'get_breakdown', path: '/api/breakdown', list: 'groups' },
  { name: 'list_runs', path: '/api/runs', list: 'runs' },
  { name: 'get_run', path: '/api/runs/:id', list: 'actions' },
  { name: 'get_session', path: '/api/sessions/:id', list: 'runs' },
  { name: 'list_alerts', path: '/api/alerts', list: 'alerts' },
  { name: 'get_content', path: '/api/runs/:id/actions/:action/content', list: 'content' },
];

const OFFSET = { type: 'integer', minimum: 0, description: 'Only to go on where an answer says that it was cut.' };

export interface RouteTool {
  readonly route: Route;
  readonly list: string | undefined;
  readonly definition: Tool;
}

const pathParameters = ({ path }: Route): string[] => [...path.matchAll(PATH_PARAMETER)].map(([, name = '']) => name);

function define(name: string, route: Route): Tool {
  const { properties, required = [] } = z.toJSONSchema(route.query ?? z.object({}), {
    io: 'input',
    unrepresentable: 'any',
    override({ zodSchema, jsonSchema }) {
      // A URL has only text, so the routes read their booleans from it.
      if (zodSchema instanceof z.ZodCodec && zodSchema.out instanceof z.ZodBoolean) jsonSchema.type = 'boolean';
    },
  });
  const ids = pathParameters(route);
  const inputSchema = {
    type: 'object',
    properties: { ...Object.fromEntries(ids.map((id) => [id, { type: 'string' }])), ...properties, offset: OFFSET },
    required: [...ids, ...required],
    additionalProperties: false,
  } as Tool['inputSchema'];
  return { name, description: route.summary, inputSchema, annotations: { readOnlyHint: true, openWorldHint: false } };
}

export const toolsOf = (routes: readonly Route[]): RouteTool[] =>
  TOOLS.flatMap(({ name, path, list }) => {
    const route = routes.find((each) => each.method === 'GET' && each.path === path);
    return route ? { route, list, definition: define(name, route) } : [];
  });

/** A tool's arguments as the route would find them in a URL. */
export function inputsOf({ route, definition }: RouteTool, given: Readonly<Record<string, unknown>> = {}) {
  const known = Object.keys(definition.inputSchema.properties ?? {});
  const texts = new Map<string, string>();
  for (const [name, value] of Object.entries(given)) {
    if (!known.includes(name)) throw new Refusal('malformed', `${name}: no such argument; use ${known.join(', ')}`);
    // Some models fill in every argument, with null for those that they do not mean.
    if (value === null) continue;
    if (typeof value === 'object') throw new Refusal('malformed', `${name}: give one text, number or boolean`);
    texts.set(name, String(value));
  }
  const { offset = '0', ...query } = Object.fromEntries(texts);
  if (!/^\d+$/.test(offset)) throw new Refusal('malformed', 'offset: give a whole number');
  const params: Record<string, string> = {};
  for (const name of pathParameters(route)) {
    if (!query[name]) throw new Refusal('malformed', `${name}: this argument is required`);
    params[name] = query[name];
    delete query[name];
  }
  return { query, params, offset: Number(offset) };
}
