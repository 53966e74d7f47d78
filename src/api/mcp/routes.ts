// The endpoint for the Model Context Protocol. The SDK is loaded by the first request, so that start-up stays quick.
import type { AccessSettings } from '../../config/access.js';
import { type Route, route } from '../route.js';
import type { ServerDependencies } from '../server.js';
import type { AnswerMcp } from './server.js';

const METHOD_NOT_ALLOWED = 405;

export function mcpRoutes(
  routes: readonly Route[],
  access: () => AccessSettings,
  dependencies: ServerDependencies,
): Route[] {
  let loaded: Promise<AnswerMcp> | undefined;
  return [
    route({
      method: 'POST',
      path: '/mcp',
      role: 'view',
      heedsServices: true,
      summary: 'MCP over streamable HTTP.',
      async handle({ caller, ...call }) {
        loaded ??= import('./server.js').then(({ createMcp }) => createMcp(routes, dependencies));
        // What an assistant reads goes on to a model's provider, so the role alone is not enough.
        const roles = caller.roles.filter((role) => role !== 'view_content' || access().mcp_content);
        return (await loaded)({ ...call, caller: { ...caller, roles } });
      },
    }),
    route({
      method: 'GET',
      path: '/mcp',
      role: 'anyone',
      summary: 'Tells a client that there is no stream to listen to.',
      handle: ({ reply }) =>
        reply.code(METHOD_NOT_ALLOWED).header('allow', 'POST').send({ error: 'this is the address for an MCP client' }),
    }),
  ];
}
