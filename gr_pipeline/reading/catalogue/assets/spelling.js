// Suggests a query from the archive's own words.

import { load } from "./data.js";
import { hasPhrase } from "./phrases.js";
import { isNumber, parse, ranksOfWord, search } from "./search.js";
import { unfold } from "./words.js";

export const RARE = 20; // the titles have typing mistakes too, so a word in so few GRs may still be one
const COMMONER = 30;
const COMMONER_THAN_NOTHING = 5; // a query that finds nothing is surely wrong somewhere
const SLIP = 30; // a word that is one edit further must be this many times as common
const OTHER_LENGTH = new Map([["ि", "ी"], ["ी", "ि"], ["ु", "ू"], ["ू", "ु"]]);
const MOST_VOWELS_TRIED = 4; // each costs a file of the index
const WORTH_OFFERING = 0.1; // of the GRs that were found already

/** The query with its unknown and rare words corrected, or "" if that finds no more. @param {string} query */
export async function suggest(query) {
  if (isNumber(query)) return "";
  const [typed, before] = [parse(query), (await search(query)).length];
  const commoner = before ? COMMONER : COMMONER_THAN_NOTHING;
  const mended = await Promise.all(typed.map(async (word) => {
    const asTyped = word[0].map(({ text }) => text).join("-");
    const found = (await ranksOfWord(word)).length;
    return { asTyped, better: found > RARE || /[0-9]/.test(asTyped) ? "" : await nearest(asTyped, found * commoner) };
  }));
  if (!mended.some(({ better }) => better)) return "";
  const suggestion = mended.map(({ asTyped, better }) => unfold(better || asTyped)).join(" ");
  return (await search(suggestion)).length > before ? suggestion : "";
}

/**
 * Marathi writes many words with either a short or a long vowel. Gives the spelling that adds most GRs, if any.
 * @param {string} query @param {string} department @param {string} year
 */
export async function otherSpelling(query, department, year) {
  const spellings = query.split("").flatMap((letter, at) =>
    (OTHER_LENGTH.has(letter) ? [query.slice(0, at) + OTHER_LENGTH.get(letter) + query.slice(at + 1)] : []));
  if (!spellings.length || spellings.length > MOST_VOWELS_TRIED || isNumber(query) || hasPhrase(query)) return "";
  const [found, ...others] = await Promise.all([query, ...spellings].map((it) => search(it, department, year)));
  const known = new Set(found);
  const added = others.map((ranks) => ranks.filter((rank) => !known.has(rank)).length);
  const most = Math.max(...added);
  return most > WORTH_OFFERING * known.size ? spellings[added.indexOf(most)] : "";
}

/** The likeliest word with the same first letter that is in over `fewest` GRs. @param {string} word @param {number} fewest */
async function nearest(word, fewest) {
  /** @type {Contents} */
  const { letters } = await load("contents");
  if (word.length < 3 || !letters.includes(word[0])) return "";
  /** @type {[string, number][]} */
  const known = await load(`spelling/${letters.indexOf(word[0])}`);
  const furthest = word.length > 5 ? 2 : 1;
  let best = { text: "", score: 0 };
  for (const [text, count] of known) {
    if (count <= fewest || text === word || Math.abs(text.length - word.length) > furthest) continue;
    const edits = distance(unjoined(word), unjoined(text));
    const score = count / SLIP ** edits;
    if (edits <= furthest && score > best.score) best = { text, score };
  }
  return best.text;
}

/** Without viramas, so that a missing half letter is one slip and not two. @param {string} word */
const unjoined = (word) => word.replaceAll("\u094d", "");

/** How many letters must be added, dropped, changed or swapped. @param {string} one @param {string} other */
function distance(one, other) {
  const table = Array.from({ length: one.length + 1 }, (_, row) => [row]);
  table[0] = Array.from({ length: other.length + 1 }, (_, column) => column);
  for (let row = 1; row <= one.length; row++) {
    for (let column = 1; column <= other.length; column++) {
      const isSwap = row > 1 && column > 1 && one[row - 1] === other[column - 2] && one[row - 2] === other[column - 1];
      table[row][column] = Math.min(
        table[row - 1][column] + 1,
        table[row][column - 1] + 1,
        table[row - 1][column - 1] + Number(one[row - 1] !== other[column - 1]),
        isSwap ? table[row - 2][column - 2] + 1 : Infinity,
      );
    }
  }
  return table[one.length][other.length];
}
