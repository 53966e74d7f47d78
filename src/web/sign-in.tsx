// A token is exchanged for a cookie that scripts cannot read, and the page keeps no copy of it.

import type { TargetedSubmitEvent } from 'preact';
import { useState } from 'preact/hooks';
import type { Caller } from '../config/roles.js';
import { decode } from './address.js';
import { post, type RequestFailed, SIGN_IN_ENDED } from './data/request.js';
import { CommandButton } from './parts/command-button.js';

const LINK_PREFIX = '#token=';

const signIn = (token: string): Promise<unknown> => post('/api/login', { token });

/** For a link that carries a token. A wrong token leads to the form. */
export async function signInFromLink(): Promise<boolean> {
  if (!location.hash.startsWith(LINK_PREFIX)) return false;
  const token = decode(location.hash.slice(LINK_PREFIX.length));
  history.replaceState(null, '', location.pathname + location.search);
  return signIn(token).then(
    () => true,
    () => false,
  );
}

/** A proxy signs the user in when the page is loaded. */
const SignInAgain = () => (
  <section class="panel sign-in">
    <h1>Signed out</h1>
    <p class="soft">{SIGN_IN_ENDED}</p>
    <button type="button" class="button primary" onClick={() => location.reload()}>
      Sign in again
    </button>
  </section>
);

export function SignIn({ refusal, onDone }: { refusal?: RequestFailed; onDone: () => void }) {
  const [problem, setProblem] = useState<string>();
  function submit(event: TargetedSubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    signIn(String(new FormData(event.currentTarget).get('token')).trim()).then(onDone, (failure: RequestFailed) =>
      setProblem(failure.status === 401 ? 'The collector does not know this token.' : failure.message),
    );
  }
  if (refusal?.message === SIGN_IN_ENDED) return <SignInAgain />;
  return (
    <form class="panel form sign-in" onSubmit={submit}>
      <h1>Sign in</h1>
      <p class="soft">This collector shows its record only to those with a token. Whoever runs it can give you one.</p>
      <label>
        Token
        <input name="token" type="password" autocomplete="current-password" required />
      </label>
      <p class="problem" role="alert">
        {problem ?? (refusal?.status === 403 && refusal.message)}
      </p>
      <button type="submit" class="button primary">
        Sign in
      </button>
    </form>
  );
}

export const SignOut = ({ name, via_proxy }: Caller) =>
  name === 'anonymous' || via_proxy ? null : (
    <CommandButton
      class="quiet"
      title={`Signed in as ${name}`}
      what="sign out"
      meanwhile="Signing out…"
      command={() => post('/api/logout', {}).then(() => location.reload())}
    >
      Sign out
    </CommandButton>
  );
