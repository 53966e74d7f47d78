import { useEffect } from 'preact/hooks';
import { type Query, withQuery } from '../address.js';

/**
 * Calls back when the collector records an action that matches, and on connecting, since some may have been missed.
 * A hidden page lets go of the stream: a browser allows only six connections to one server over all its tabs.
 */
export function useStream(filter: Query, onNews: () => void): void {
  const path = withQuery('/api/stream', filter);
  useEffect(() => {
    let stream: EventSource | undefined;
    function connect(): void {
      stream?.close();
      if (document.hidden) return;
      stream = new EventSource(path);
      for (const type of ['open', 'action']) stream.addEventListener(type, onNews);
    }
    connect();
    document.addEventListener('visibilitychange', connect);
    return () => {
      document.removeEventListener('visibilitychange', connect);
      stream?.close();
    };
  }, [path]);
}
