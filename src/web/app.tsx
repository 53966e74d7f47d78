import type { TargetedSubmitEvent } from 'preact';
import { useEffect, useErrorBoundary, useRef } from 'preact/hooks';
import type { Status } from '../api/answers.js';
import { decode, go, useAddress, withQuery } from './address.js';
import { AlertView } from './alerts/alert-view.js';
import { AlertsView } from './alerts/alerts-view.js';
import { EscalationsView } from './alerts/escalations.js';
import { OpenAlertCount } from './alerts/open-alerts.js';
import { SignOffDialog } from './alerts/sign-off.js';
import { Banners } from './banners.js';
import { CaptureNotice } from './capture-notice.js';
import { CompareView } from './compare/compare-view.js';
import { NOT_ANSWERING } from './data/request.js';
import { StatusContext } from './data/status.js';
import { useAnswer } from './data/use-answer.js';
import { ExploreView } from './explore/explore-view.js';
import { LedgerNotices } from './ledger-notices.js';
import logo from './logo.svg';
import { Overview } from './overview/overview.js';
import { Icon } from './parts/icon.js';
import { Heading } from './parts/layout.js';
import { Empty, Loaded } from './parts/states.js';
import { PatternsView } from './patterns/patterns-view.js';
import { RunView } from './run/run-view.js';
import { RunsView } from './runs/runs-view.js';
import { SessionView } from './sessions/session-view.js';
import { SessionsView } from './sessions/sessions-view.js';
import { SignIn, SignOut } from './sign-in.js';
import { ThemeButton } from './theme.js';

const STATUS_EVERY_MS = 3000;

function View({ section, id }: { section: string | undefined; id: string | undefined }) {
  const [error] = useErrorBoundary();
  if (error) {
    return (
      <Empty title="This view could not be drawn">
        <p>{String(error)}</p>
      </Empty>
    );
  }
  if (section === '') return <Overview />;
  if (section === 'runs') return id ? <RunView id={id} /> : <RunsView />;
  if (section === 'sessions') return id ? <SessionView id={id} /> : <SessionsView />;
  if (section === 'alerts') return id ? <AlertView id={id} /> : <AlertsView />;
  if (section === 'escalations' && !id) return <EscalationsView />;
  if (section === 'explore' && !id) return <ExploreView />;
  if (section === 'compare' && !id) return <CompareView />;
  if (section === 'patterns' && !id) return <PatternsView />;
  return (
    <>
      <Heading title="No such page" />
      <a href="/">Go to the overview</a>
    </>
  );
}

function Navigation({ section }: { section: string }) {
  return (
    <nav class="sections" aria-label="Sections">
      {['Overview', 'Runs', 'Sessions', 'Explore', 'Compare', 'Patterns', 'Escalations', 'Alerts'].map((name) => {
        const path = name === 'Overview' ? '' : name.toLowerCase();
        return (
          <a key={name} href={`/${path}`} aria-current={path === section ? 'page' : undefined}>
            {name}
            {path === 'alerts' && <OpenAlertCount />}
          </a>
        );
      })}
    </nav>
  );
}

function FindById() {
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    function focusOnSlash(event: KeyboardEvent): void {
      if (event.key !== '/' || event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      (document.querySelector<HTMLElement>('main input[type=search]') ?? input.current)?.focus();
    }
    addEventListener('keydown', focusOnSlash);
    return () => removeEventListener('keydown', focusOnSlash);
  }, []);
  function find(event: TargetedSubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    go(withQuery('/runs', { search: input.current?.value.trim() }));
    event.currentTarget.reset();
  }
  return (
    <form class="search extra" onSubmit={find}>
      <Icon name="search" />
      <input ref={input} type="search" aria-label="Find by id" placeholder="Find by id" spellcheck={false} />
      <kbd>/</kbd>
    </form>
  );
}

export function App() {
  useAddress();
  const status = useAnswer<Status>('/api/status', STATUS_EVERY_MS, NOT_ANSWERING);
  const main = useRef<HTMLElement>(null);
  const [, section = '', id, ...deeper] = location.pathname.split('/').map(decode);
  const shown = useRef(location.pathname);
  // As after a real page load, the keyboard and a screen reader start at the new view.
  useEffect(() => {
    if (shown.current !== location.pathname) main.current?.focus({ preventScroll: true });
    shown.current = location.pathname;
  });
  const isLockedOut = status.failure?.status === 401 || status.failure?.status === 403;
  const isIn = status.value !== undefined && !isLockedOut;
  return (
    <>
      <header class="top">
        <button type="button" class="skip" onClick={() => main.current?.focus()}>
          Skip to the content
        </button>
        <a class="brand" href="/" aria-label="agentcol">
          <img src={logo} alt="" width={20} height={20} />
          agentcol
        </a>
        {isIn && <Navigation section={section} />}
        <div class="top-end">
          {isIn && <FindById />}
          {isIn && status.value && <SignOut {...status.value.caller} />}
          <ThemeButton />
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        {!isLockedOut && <Banners status={status.value} />}
        {isIn && status.value && <LedgerNotices {...status.value.ledger} />}
        {isLockedOut ? (
          <SignIn refusal={status.failure} onDone={status.refresh} />
        ) : (
          <Loaded answer={status}>
            {(value) => (
              <StatusContext.Provider value={value}>
                <CaptureNotice />
                <View key={location.pathname} section={deeper.some(Boolean) ? undefined : section} id={id} />
                <SignOffDialog />
              </StatusContext.Provider>
            )}
          </Loaded>
        )}
      </main>
    </>
  );
}
