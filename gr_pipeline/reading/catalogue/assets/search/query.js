// Reads what a reader typed, as gr_pipeline/search/query.py does.

import { joinBudgetHeads, LETTER, LONGEST_WORD, spelled, termOf, WORD_CHARACTER, wordsIn } from "./analyser.js";
import { takeDates, YEAR } from "./dates.js";

const MOST_WORDS = 32;
const FILLERS = new Set([
  "a", "an", "and", "at", "by", "for", "from", "in", "of", "on", "over", "the", "to", "with",
  "gr", "grs", "जीआर", "व", "आणि", "ते", "या", "रोजी", "रोजीचा",
]);
const YEAR_ALONE = new RegExp(`(?<![0-9/])${YEAR}(?![0-9/]|-[0-9]{2}(?![0-9]))`, "g");
const NUMBER = new RegExp(
  `(${LETTER}*)[ .:-]*([0-9]*[^0-9/,]{0,12}/[^,]*/[^0-9,]{0,20}[0-9]*|[0-9]{4} ?/[^0-9,]{0,20}[0-9]+)`, "u");
const COMPOUND = new RegExp(`${WORD_CHARACTER}+(?:-${WORD_CHARACTER}+)*`, "gu");
const GAP = `(?:(?!${WORD_CHARACTER})[^])`;

/** @param {string} typed @returns {Query} */
export function readQuery(typed) {
  const text = spelled(typed).trim().replace(/\s+/g, " ");
  const stretches = joinBudgetHeads(text).split(/"([^"]*)"/);
  const quoted = stretches.filter((_, place) => place % 2);
  const { text: loose, days } = takeDates(stretches.filter((_, place) => !(place % 2)).join(" , "));
  const all = [...wordsOf(loose, false), ...quoted.flatMap((phrase) => wordsOf(phrase, true))];
  const telling = all.filter((word) => !FILLERS.has(word.typed));
  const words = telling.length || days.length ? telling : all;
  return {
    text,
    days: days.length ? [days[0], days[days.length - 1]] : null,
    phrases: quoted.filter((phrase) => wordsIn(phrase).length).map(pattern),
    number: numberTerms(loose),
    longCode: (text.match(/[0-9]{16,}/) ?? bareCode(text).match(/^[0-9]{16,}$/))?.[0] ?? "",
    words: [...new Map(words.map((word) => [word.term, word])).values()].slice(0, MOST_WORDS),
  };
}

/** Whether each phrase is in one of the texts. @param {Query} query @param {string[]} texts */
export function hasPhrases(query, texts) {
  const plain = texts.map((text) => joinBudgetHeads(spelled(text)));
  return query.phrases.every((phrase) => plain.some((text) => phrase.test(text)));
}

/** @param {string} spelledCode */
export function bareCode(spelledCode) {
  return (spelledCode.match(new RegExp(WORD_CHARACTER, "gu")) ?? []).join("").slice(0, LONGEST_WORD);
}

/** @param {string} text */
function numberTerms(text) {
  const [, name = "", number = ""] = text.match(NUMBER) ?? [];
  const figures = (number.match(/[1-9][0-9]*/g) ?? []).filter((figure) => figure.length < 6);
  const term = `%${figures.join(".")}`;
  return figures.length ? [`${term}/${name.slice(0, 1)}`, term] : [];
}

/** @param {string} text @param {boolean} isQuoted @returns {Word[]} */
function wordsOf(text, isQuoted) {
  const years = new Set(isQuoted ? [] : text.match(YEAR_ALONE));
  const all = wordsIn(text);
  return all.map((typed, place) => {
    const pairs = [all.slice(Math.max(place - 1, 0), place + 1), all.slice(place, place + 2)];
    const joined = pairs.filter((pair) => pair.length === 2).map((pair) => pair.join(""));
    return {
      typed, isQuoted, term: termOf(typed), isYear: years.has(typed),
      joined: joined.filter((both) => !/[0-9]/.test(both)).map((both) => both.slice(0, LONGEST_WORD)),
    };
  });
}

/** @param {string} phrase */
function pattern(phrase) {
  const spelt = (phrase.match(COMPOUND) ?? []).flatMap((word) => {
    const parts = word.split("-");
    return /[0-9]/.test(word) ? parts : parts.map((part) => [...part].join("-?")).join(`${GAP}*`);
  });
  return new RegExp(`(?<!${WORD_CHARACTER})${spelt.join(`${GAP}+`)}(?!${WORD_CHARACTER})`, "u");
}
