// Chooses the terms to look up for each word, as gr_pipeline/search/meanings.py does.

import { isMarathi, termOf } from "./analyser.js";
import { entry, near } from "./index.js";
import { soundOf, withoutEnding } from "./sounds.js";

export const OWN = 100;
const COMPLETION = 65;
const LONG_SOUND = 6;
const MOST_COMPLETIONS = 3;
const COMMONER_BY = 10;
const ASPIRATED = /[kgdb]h|[खघढधभ]/;
const BUDGET = 120_000;
const LEAST_BYTES = 6_000;
const MOST_BYTES = 30_000;

/** For each word its own term, and then the others. @param {Word[]} words @param {boolean} exact */
export async function meanings(words, exact) {
  const chosen = await Promise.all(words.map(own));
  const waiting = await Promise.all(words.map((word, place) =>
    (exact || word.isQuoted || /^[0-9]/.test(word.typed) ? [] : others(word, chosen[place]))));
  let spent = chosen.flat().reduce((sum, link) => sum + cost(link), 0);
  for (let turn = 0; waiting.some((links) => turn < links.length); turn++) {
    for (const [place, links] of waiting.entries()) {
      const isNeeded = turn === 0 && chosen[place][0].grs < MOST_BYTES;
      if (turn < links.length && (isNeeded || spent + cost(links[turn]) <= BUDGET)) {
        chosen[place].push(links[turn]);
        spent += cost(links[turn]);
      }
    }
  }
  return chosen;
}

/** @param {Word} word @returns {Promise<Link[]>} */
async function own(word) {
  const links = await Promise.all([word.typed, ...word.joined].map(async (typed) => {
    const { term, grs } = await entry(termOf(typed));
    return { term, word: typed, grs, weight: OWN };
  }));
  return eachOnce(links.filter((link, place) => link.grs || !place));
}

/** @param {Word} word @param {Link[]} known */
async function others(word, known) {
  let { links } = await entry(word.term);
  if (!links.length) {
    const alike = await soundingAlike(word);
    const translations = alike.length ? (await entry(alike[0].term)).links : [];
    links = [
      ...alike.slice(0, 1),
      ...translations.map((link) => ({ ...link, weight: Math.floor((link.weight * alike[0].weight) / OWN) })),
      ...alike.slice(1),
      ...(await completions(word.typed, Math.max(...[...known, ...alike].map((link) => link.grs)))),
    ];
    for (const typed of word.joined.filter((both) => soundOf(both).length >= LONG_SOUND)) {
      links.push(...(await soundingAlike({ typed, term: termOf(typed) })).slice(0, 1));
    }
  }
  return eachOnce([...known, ...links]).slice(known.length);
}

/** @param {{ typed: string, term: string }} word */
export async function soundingAlike({ typed, term }) {
  const [mark, other] = isMarathi(typed) ? ["~e", term] : ["~m", withoutEnding(typed)];
  const differs = (/** @type {Link} */ link) => Number(endsInAVowel(link.word) !== endsInAVowel(typed));
  for (const sound of [typed, other].map(soundOf)) {
    const links = (await entry(mark + sound)).links.filter((link) => !ASPIRATED.test(typed) || ASPIRATED.test(link.word));
    if (links.length && sound.length > 1) return links.sort((one, two) => differs(one) - differs(two));
  }
  return [];
}

/** @param {string} word */
const endsInAVowel = (word) => "aeiouyािीुूेोई".includes(word[word.length - 1]);

/** @param {string} typed @param {number} found @returns {Promise<Link[]>} */
async function completions(typed, found) {
  if (typed.length < 2) return [];
  const longer = (await near(termOf(typed))).filter((it) => it.grs > found * COMMONER_BY && it.word.startsWith(typed));
  longer.sort((one, other) => other.grs - one.grs);
  return longer.slice(0, MOST_COMPLETIONS).map(({ term, word, grs }) => ({ term, word, grs, weight: COMPLETION }));
}

/** @param {Link[]} links */
const eachOnce = (links) => links.filter((link, place) => links.findIndex((it) => it.term === link.term) === place);

/** @param {Link} link */
const cost = (link) => Math.min(Math.max(link.grs, LEAST_BYTES), MOST_BYTES);
