// The real oauth2-proxy, and a local OpenID Connect issuer that signs in whomever the test names.
import { generateKeyPairSync, randomBytes, randomUUID, sign } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { condaProgram } from './conda.js';
import { freeAddresses, startServer } from './server.js';

const CLIENT = 'agentcol';
const HOUR_SECONDS = 3600;

export const oauth2ProxyProgram = (): Promise<string> => condaProgram('oauth2-proxy', '7.15.1');

export interface User {
  email: string;
  groups?: string[];
}

export async function startIssuer() {
  const { address } = await freeAddresses('address');
  const url = `http://${address}`;
  const { publicKey, privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const claimsByCode = new Map<string, object>();

  function idToken(claims: object | undefined): string {
    const iat = Math.floor(Date.now() / 1000);
    const parts = [{ alg: 'RS256' }, { iss: url, aud: CLIENT, iat, exp: iat + HOUR_SECONDS, ...claims }];
    const signed = parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
    return `${signed}.${sign('sha256', Buffer.from(signed), privateKey).toString('base64url')}`;
  }

  const answers: Record<string, (form: URLSearchParams) => object> = {
    '/.well-known/openid-configuration': () => ({
      issuer: url,
      authorization_endpoint: `${url}/authorize`,
      token_endpoint: `${url}/token`,
      jwks_uri: `${url}/keys`,
    }),
    '/keys': () => ({ keys: [publicKey.export({ format: 'jwk' })] }),
    '/token': (form) => ({
      token_type: 'Bearer',
      access_token: randomUUID(),
      expires_in: HOUR_SECONDS,
      id_token: idToken(claimsByCode.get(form.get('code') ?? '')),
    }),
  };
  const server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? '', url);
    if (pathname === '/authorize') {
      const code = randomUUID();
      claimsByCode.set(code, { ...issuer.user, sub: code, nonce: searchParams.get('nonce') });
      const back = new URLSearchParams({ code, state: searchParams.get('state') ?? '' });
      return response.writeHead(302, { location: `${searchParams.get('redirect_uri')}?${back}` }).end();
    }
    const answer = answers[pathname]?.(new URLSearchParams(await text(request)));
    response.writeHead(answer ? 200 : 404, { 'content-type': 'application/json' }).end(JSON.stringify(answer));
  });
  await once(server.listen(Number(new URL(url).port), '127.0.0.1'), 'listening');
  const issuer = {
    url,
    /** Who signs in next. */
    user: undefined as User | undefined,
    stop: () => void server.close().closeAllConnections(),
  };
  return issuer;
}

/** Over plain HTTP, and with no sign-in page of its own. */
export async function startOauth2Proxy({
  address,
  issuer,
  upstream,
}: Record<'address' | 'issuer' | 'upstream', string>) {
  const url = `http://${address}`;
  const server = await startServer({
    program: await oauth2ProxyProgram(),
    args: [
      `--http-address=${address}`,
      `--redirect-url=${url}/oauth2/callback`,
      `--upstream=${upstream}`,
      '--provider=oidc',
      `--oidc-issuer-url=${issuer}`,
      `--client-id=${CLIENT}`,
      `--client-secret=${randomUUID()}`,
      `--cookie-secret=${randomBytes(16).toString('hex')}`,
      '--cookie-secure=false',
      '--email-domain=*',
      '--skip-provider-button',
    ],
    readyUrl: `${url}/ping`,
  });
  return { ...server, url };
}
