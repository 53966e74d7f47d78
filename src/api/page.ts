import { readdir, readFile } from 'node:fs/promises';
import { extname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';

/** The same from src/api and from dist/api. */
const BUILT_PAGE = fileURLToPath(new URL('../../dist/web', import.meta.url));
const PAGE_PATHS = [
  '/',
  '/runs',
  '/runs/*',
  '/sessions',
  '/sessions/*',
  '/alerts',
  '/alerts/*',
  '/escalations',
  '/explore',
  '/compare',
  '/patterns',
];

const TYPES: Record<string, string> = {
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.svg': 'image/svg+xml',
  '.png': 'image/png',
  '.woff2': 'font/woff2',
};

/** On every answer: nothing inline, nothing from outside, and no framing. */
export const SECURITY_HEADERS = new Map([
  [
    'content-security-policy',
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; connect-src 'self'; " +
      "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  ],
  ['x-content-type-options', 'nosniff'],
  ['referrer-policy', 'same-origin'],
  ['cross-origin-resource-policy', 'same-origin'],
  ['cache-control', 'no-store'],
]);

async function send(reply: FastifyReply, file: string, directory: string): Promise<FastifyReply> {
  const bytes = await readFile(join(directory, file)).catch(() => undefined);
  if (bytes === undefined) return reply.code(404).send({ error: 'the page is not built: run `npm run build`' });
  return reply.type(TYPES[extname(file)] ?? 'application/octet-stream').send(bytes);
}

/** Whether a person has opened this address in a browser, and should get the page even if it is mistyped. */
export const isForPage = ({ method, url, headers }: FastifyRequest): boolean =>
  method === 'GET' && !url.startsWith('/api/') && Boolean(headers.accept?.includes('text/html'));

export function sendPage(reply: FastifyReply, directory = BUILT_PAGE): Promise<FastifyReply> {
  // No hook has run for an address that cannot be parsed.
  reply.raw.setHeaders(SECURITY_HEADERS);
  return send(reply, 'index.html', directory);
}

/** The page holds no data, so it needs no token: it is what asks for one. */
export function servePage(app: FastifyInstance, directory = BUILT_PAGE): void {
  for (const path of PAGE_PATHS) app.get(path, (_, reply) => sendPage(reply, directory));

  app.get<{ Params: { name: string } }>('/assets/:name', async ({ params: { name } }, reply) => {
    // Only a name that the folder lists is opened, so no path leads out of it.
    const names = await readdir(join(directory, 'assets')).catch((): string[] => []);
    if (!names.includes(name)) return reply.callNotFound();
    return send(reply.header('cache-control', 'public, max-age=31536000, immutable'), join('assets', name), directory);
  });
}
