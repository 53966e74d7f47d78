// Every name and address here is reached through the local proxy, or only looked up in NO_PROXY.
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { connect } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { proxyFor } from '../../src/net/proxy.js';
import { startBackend } from '../support/backend.js';
import { makeCertificate } from '../support/certificate.js';
import { startTestCollector, temporaryDirectory } from '../support/collector.js';
import { traces } from '../support/otlp.js';

const LOGIN = 'me:p%40ss';

function setProxies(variables: Record<string, string>) {
  for (const name of ['HTTP_PROXY', 'HTTPS_PROXY', 'NO_PROXY']) {
    for (const spelling of [name, name.toLowerCase()]) vi.stubEnv(spelling, variables[spelling]);
  }
  onTestFinished(() => void vi.unstubAllEnvs());
}

/** Takes every host to be the local `port`. Like Squid, it wants a login and tunnels only to port 443. */
async function startProxy(port: number) {
  const seen: string[] = [];
  const isKnown = ({ headers }) => headers['proxy-authorization'] === `Basic ${btoa(decodeURIComponent(LOGIN))}`;
  const server = createServer((incoming, response) => {
    if (!isKnown(incoming)) return response.writeHead(407).end();
    const { method, url, headers } = incoming;
    seen.push(`${method} ${url}`);
    const onward = request({ host: '127.0.0.1', port, method, path: new URL(url).pathname, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    incoming.pipe(onward.on('error', () => response.destroy()));
  });
  server.on('connect', (incoming, client) => {
    if (!isKnown(incoming) || !incoming.url.endsWith(':443')) return client.end('HTTP/1.1 403 Forbidden\r\n\r\n');
    seen.push(`CONNECT ${incoming.url}`);
    const onward = connect(port, '127.0.0.1');
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    client.pipe(onward).pipe(client);
    for (const socket of [client, onward]) socket.on('error', () => {});
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { seen, address: `127.0.0.1:${server.address().port}` };
}

test.each([
  ['otlp_http', 'http://backend.invalid:4318', 'HTTP_PROXY', 'POST http://backend.invalid:4318/v1/traces'],
  ['otlp_http', 'https://backend.invalid', 'HTTPS_PROXY', 'CONNECT backend.invalid:443'],
  ['otlp_grpc', 'https://backend.invalid:443', 'HTTPS_PROXY', 'CONNECT backend.invalid:443'],
  ['otlp_grpc', 'http://backend.invalid:443', 'https_proxy', 'CONNECT backend.invalid:443'],
])('%s reaches %s through %s', async (type, endpoint, variable, expected) => {
  const certificate = endpoint.startsWith('https') ? makeCertificate(temporaryDirectory()) : undefined;
  const backend = await startBackend({ tls: certificate && { cert: certificate.cert, key: certificate.key } });
  onTestFinished(backend.close);
  const proxy = await startProxy(Number(new URL(type === 'otlp_http' ? backend.httpUrl : backend.grpcUrl).port));
  setProxies({ [variable]: `http://${LOGIN}@${proxy.address}` });
  const tls = certificate ? { ca_file: certificate.files.cert_file, server_name_override: 'localhost' } : {};
  const { send } = await startTestCollector({ exporters: { [type]: { endpoint, tls } } });
  await send({ body: traces([{}]) });
  await expect.poll(() => backend.spans().length).toBe(1);
  expect(proxy.seen).toEqual([expected]);
});

test('a wrong login at the proxy keeps the data, and is not logged', async () => {
  const proxy = await startProxy(0);
  setProxies({ HTTP_PROXY: `http://me:mistyped@${proxy.address}` });
  const { send, logged } = await startTestCollector({
    exporters: { otlp_http: { endpoint: 'http://backend.invalid' } },
  });
  await send({ body: traces([{}]) });
  await expect.poll(() => JSON.stringify(logged)).toMatch(/407.*The data stays on disk/);
  expect(JSON.stringify(logged)).not.toContain('mistyped');
});

test.each([
  ['*', 'https://a.example', true],
  ['example', 'https://a.example', true],
  ['other, .A.example', 'https://a.example', true],
  ['*.example', 'https://b.a.example.', true],
  ['ample', 'https://a.example', false],
  ['a.example:443', 'https://a.example', true],
  ['a.example:4317', 'https://a.example', false],
  ['192.0.2.0/24', 'http://192.0.2.77:4318', true],
  ['192.0.2.0/26', 'http://192.0.2.77:4318', false],
  ['192.0.2.0/99,2.77', 'http://192.0.2.77', false],
  ['192.0.2.77:4318', 'http://192.0.2.77:4318', true],
  ['2001:db8::/32', 'https://[2001:db8::1]:4317', true],
  ['[2001:db8:0::1]:4317', 'https://[2001:db8::1]:4317', true],
  ['2001:db8::2', 'https://[2001:db8::1]', false],
  ['', 'http://localhost:4318', true],
  ['', 'http://[::1]:4318', true],
])('with NO_PROXY=%s, %s is reached directly: %s', (NO_PROXY, url, isDirect) => {
  setProxies({ HTTP_PROXY: 'proxy.invalid:3128', NO_PROXY });
  expect(proxyFor(new URL(url))?.host).toBe(isDirect ? undefined : 'proxy.invalid:3128');
});

test('a proxy that is no URL is named, but not quoted', () => {
  setProxies({ HTTPS_PROXY: 'http://me:secret@' });
  expect(() => proxyFor(new URL('https://a.example'))).toThrow(/^HTTPS_PROXY is not a URL(?!.*secret)/);
});
