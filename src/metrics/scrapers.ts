// `increase()` needs two samples, so it misses whatever a series held when Prometheus first saw it. Each scraper is
// therefore shown a new series as zero once, and its value from the next scrape on.

const MAX_SCRAPERS = 64;
/** At a scraper's first visit, series younger than this count as new. Showing older ones as zero would fake a burst. */
const NEW_FOR_MS = 5 * 60_000;
const MARK_EVERY_MS = 10_000;

export interface Scrapers {
  /** Notes which series exist by now. Call it before more may appear. */
  mark(): void;
  /** The serial number up to which this scraper is shown true values. It has then seen every series. */
  visit(scraper: string): number;
}

export function createScrapers(newestSerial: () => number, now: () => number): Scrapers {
  const seenUpTo = new Map<string, number>();
  const marks: { at: number; serial: number }[] = [];

  /** Leaves the first mark that is recent, whose serial number divides old series from new ones. */
  function forgetOldMarks(): void {
    while (marks[0] && marks[0].at < now() - NEW_FOR_MS) marks.shift();
  }

  return {
    mark() {
      if ((marks.at(-1)?.at ?? Number.NEGATIVE_INFINITY) > now() - MARK_EVERY_MS) return;
      forgetOldMarks();
      marks.push({ at: now(), serial: newestSerial() });
    },
    visit(scraper) {
      forgetOldMarks();
      const shownUpTo = seenUpTo.get(scraper) ?? marks[0]?.serial ?? newestSerial();
      seenUpTo.delete(scraper);
      seenUpTo.set(scraper, newestSerial());
      const [longestAbsent] = seenUpTo.keys();
      if (longestAbsent !== undefined && seenUpTo.size > MAX_SCRAPERS) seenUpTo.delete(longestAbsent);
      return shownUpTo;
    },
  };
}
