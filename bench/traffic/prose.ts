// Text as a support agent sees it: words, numbers, dates, order ids, and now and then personal data.
import type { Random } from './random.js';

/** What every planted secret of its kind holds, so that a sink can look for all of them with one search. */
export const PLANTED = { email: '@zmail.example', card: '4539 1488', temp: 'Zscratch' } as const;

/** Commonest first. */
const WORDS = `the to and a of you I is for in that your it on with this we have be order can not will please was are my
if or as at from customer by an our has refund when been but they would account about there all no so do one after
delivery any which before payment more their what should item could need check within days address time number
shipping help also still than only then new each other return status first received request thanks price package
support policy confirm available date amount again invoice because email team card product today already details
warehouse replacement arrived damaged expected charged tracking business balance discount subscription cancel update
approved supervisor inventory purchase receipt carrier delayed missing wrong size colour quantity total original
method store credit warranty period label print attach photo message previous contact phone morning evening weekend
holiday estimate schedule pickup location nearest branch exchange eligible condition unused sealed opened manual
review escalate priority ticket reference summary answer question explain briefly politely never always unless
between during without through against however therefore instead perhaps certainly unfortunately immediately recently
battery charger keyboard monitor headphones jacket boots kettle blender mattress bicycle camera printer cable adapter
password reset login token key secret code verify identity security bank transfer statement pending declined expired
renewal plan upgrade monthly annual tax customs duty international domestic express standard free threshold coupon
I'm don't it's we'll can't you're didn't follow-up e-mail re-order part-time and/or e.g. OK SKU USB-C PDF FAQ VAT`.split(
  /\s+/,
);
const FOREIGN_WORDS = ['café', 'Zürich', 'São Paulo', 'naïve', 'Größe', '東京', 'доставка', 'piñata', '—', '€', '👍'];
const NAMES = ['ana', 'li.wei', 'omar', 'j.smith', 'priya', 'tomas_k', 'mei', 'noor+shop'];
const SENTENCE_ENDS = ['. ', '. ', '. ', '. ', '? ', '! ', '.\n', '.\n\n', ':\n- '];

function cardNumber(random: Random): string {
  const digits = `${PLANTED.card.replace(' ', '')}${random.between(1_000_000, 9_999_999)}`;
  const luhnSum = [...digits].reduce((sum, digit, index) => {
    const weighted = Number(digit) * (index % 2 === 0 ? 2 : 1);
    return sum + (weighted > 9 ? weighted - 9 : weighted);
  }, 0);
  return `${digits}${(10 - (luhnSum % 10)) % 10}`.replace(/\d{4}(?=\d)/g, '$& ');
}

const date = (random: Random): string =>
  new Date(Date.UTC(2026, 0, random.between(1, 365))).toISOString().slice(0, 'YYYY-MM-DD'.length);

function word(random: Random, orderId: () => string): string {
  const perThousand = random.fraction() * 1000;
  if (perThousand < 2) return `${random.pick(NAMES)}${random.between(1, 999)}${PLANTED.email}`;
  if (perThousand < 3) return cardNumber(random);
  if (perThousand < 8) return orderId();
  if (perThousand < 15) return date(random);
  if (perThousand < 23) return `$${random.between(1, 900)}.${random.between(10, 99)}`;
  if (perThousand < 40) return String(random.between(1, 5000));
  if (perThousand < 52) return random.pick(FOREIGN_WORDS);
  if (perThousand < 57) return `"${random.pick(WORDS)}"`;
  return WORDS[Math.floor(random.fraction() ** 2 * WORDS.length)] as string;
}

export function prose(random: Random, words: number, orderId: () => string): string {
  const parts: string[] = [];
  for (let left = words; left > 0; ) {
    const length = Math.min(left, random.between(5, 22));
    left -= length;
    for (let index = 0; index < length; index++) {
      const next = word(random, orderId);
      parts.push(index === 0 ? next.charAt(0).toUpperCase() + next.slice(1) : next);
      if (index < length - 1) parts.push(random.fraction() < 0.07 ? ', ' : ' ');
    }
    parts.push(random.pick(SENTENCE_ENDS));
  }
  return parts.join('').trimEnd();
}
