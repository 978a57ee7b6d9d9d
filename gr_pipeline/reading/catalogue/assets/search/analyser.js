// Turns text into the terms of the index, as gr_pipeline/search/analyser.py does. That file gives the reasons.

import { stem } from "../vendor/porter2.js";

export const LONGEST_WORD = 40;
export const WORD_CHARACTER = /[\p{L}\p{N}\u0300-\u036f\u0900-\u0963]/u.source;
export const LETTER = `(?:(?![0-9])${WORD_CHARACTER})`;

const INVISIBLE = /[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]/g;
/** @type {[RegExp, string][]} */
const SAME_AS = [
  [/ß/g, "ss"], // the two cases in which lower case is not the folded case
  [/ς/g, "σ"],
  [/[\u2010\u2012-\u2015\u2212]/g, "-"],
  [/[\u2018\u2019]/g, "'"],
  [/[\u201c\u201d]/g, '"'],
  [/[\u0972\u090d]/g, "\u0905\u0945"],
  [/\u0911/g, "\u0905\u0949"],
  [/\u0931/g, "\u0930"],
];
/** @type {[RegExp, string][]} */
const CONJUNCTS = [[/ध्द/g, "द्ध"], [/त्त्व/g, "त्व"]];
/** @type {[RegExp, string][]} */
const LOOK_ALIKES = [
  [/[\u{10000}-\u{10ffff}]/gu, " "],
  [/\u0901/g, "\u0945\u0902"],
  [/\u0902([\u093e-\u094c]+)/g, "$1\u0902"],
  [/\u093e\u0947|\u0947\u093e/g, "ो"],
  [/\u093e\u0948|\u0948\u093e/g, "ौ"],
  [/\u093e\u0945|\u0945\u093e/g, "ॉ"],
  [/अ\u093e/g, "आ"],
  [/अ\u094b|आ\u0947/g, "ओ"],
  [/अ\u094c|आ\u0948/g, "औ"],
  [/आ\u0945/g, "अ\u0949"],
  ...CONJUNCTS,
  [/\u0903/g, ":"],
  [/(?<![\u0900-\u0963])(नि|दु|पुन|स्वत|अंत|प्रात|मन):/g, "$1"],
  [/(?<=[क-ह]|\u093e)-(?=या(?!द|त्र|चिक|ंत्र))/g, "र्"],
  [/(?<![a-z])([a-z])\.(?=[a-z](?![a-z]))/g, "$1"],
];
const LETTER_NAMES = new Map(Object.entries({ ए: "a", बी: "b", सी: "c", डी: "d", ई: "e", एफ: "f", जी: "g", एच: "h" }));
const BUDGET_HEAD = new RegExp(
  "([2-8२-८](?<![0-9०-९].)(?![0०][0-3०-३])[0-9०-९]{3})[ -]?" +
  `(${[...LETTER_NAMES.keys()].join("|")}|[A-Za-z]|[0-9०-९](?! ))[ -]?([0-9०-९]{3})(?![0-9०-९])`, "g");
const WORD = new RegExp(`[0-9]{4}[a-z][0-9]{3}(?![0-9])|[0-9]+|${LETTER}+`, "gu");
const HYPHENATED = new RegExp(`(?<!${LETTER})${LETTER}+(?:-${LETTER}+)+`, "gu");
const JOINED_HEAD = /^[2-8][0-9]{3}[a-z0-9][0-9]{3}$/;

/** @type {[RegExp, string][]} */
const SHORT_VOWELS = [[/ी/g, "ि"], [/ू/g, "ु"], [/ई/g, "इ"], [/ऊ/g, "उ"], [/\u093c/g, ""]];
const HALF_NASAL = /[ङञणन]्(?=[क-घच-झट-ढत-धशस])|म्(?=[पफबभ])/g;
const GENITIVE = /(?<!्)(?:च्या|चा|चि|चे)$/;
const POSTPOSITION = new RegExp(
  "(?<!्)(?:साठि|बाबत|संदर्भात|मध्ये|मधिल|मधुन|कडे|कडुन|कडिल|करिता|करता|नुसार|प्रमाणे|मुळे|द्वारे|मार्फत" +
  "|पासुन|पर्यंत|ंतर्गत|वरिल|वरुन)$|(?<=ा|ि|ु|े|ं)(?:तिल|तुन|वर|सह)$|(?<=े|ं)(?:ना|ने|नि|ला|शि|स|त)$");
const CASE_ENDING = /(?<=ा|ि|ु)(?:ने|ला|स|त)$/;
const LAST_VOWEL = /(?:्य)?(?:ा|ि|ु|े|ो)?ं?$/;
const NOT_STEMMED = new Map([["जून", "जून"], ["जुन", "जून"], ["मराठा", "मराठा"]]);
const UNSURE = /[ङञणनम]्|[\u0901-\u0903]|\u093c|\u0945|[:. -]/g;

/** @param {string} text @param {[RegExp, string][]} rules */
export const replaced = (text, rules) => rules.reduce((result, [form, same]) => result.replace(form, same), text);

/** As `fold` in gr_pipeline/values.py. @param {string} text */
function fold(text) {
  const lower = text.replace(INVISIBLE, "").normalize("NFKC").toLowerCase().normalize("NFC");
  return replaced(lower.replace(/[\u0966-\u096f]/g, (digit) => String(digit.charCodeAt(0) - 0x966)), SAME_AS);
}

/** Folded, and with one spelling for those that look alike. @param {string} text */
export const spelled = (text) => replaced(fold(text), LOOK_ALIKES);

/** @param {string} text */
export function joinBudgetHeads(text) {
  return text.replace(BUDGET_HEAD, (_, first, letter, last) => first + (LETTER_NAMES.get(letter) ?? letter) + last);
}

/** What stands between spaces, as it is written, with each budget head in one piece. @param {string} text */
export function piecesOf(text) {
  const keptTogether = text.replace(BUDGET_HEAD, (head) => head.replaceAll(" ", "\0"));
  return keptTogether.trim().split(/\s+/).map((piece) => piece.replaceAll("\0", " "));
}

/** @param {string} spelledText */
export const wordsIn = (spelledText) => (spelledText.match(WORD) ?? []).map((word) => word.slice(0, LONGEST_WORD));

/** The terms of what stands between two spaces. @param {string} piece */
export function termsOf(piece) {
  const text = spelled(piece);
  const words = wordsIn(text);
  const heads = words.filter((word) => JOINED_HEAD.test(word)).flatMap((word) => word.match(/[0-9]{4}/g) ?? []);
  const joined = (text.match(HYPHENATED) ?? []).map((word) => word.replaceAll("-", "").slice(0, LONGEST_WORD));
  return [...words, ...heads, ...joined].map(termOf);
}

/** What all the forms of a word share. @param {string} word @returns {string} */
export function termOf(word) {
  if (isMarathi(word)) return marathiStem(word);
  if (/^[a-z]+$/.test(word)) return stem(word);
  return word.replace(/^0+/, "") || "0";
}

/** One of four bits, which tells most forms of a term apart. @param {string} word */
export function formOf(word) {
  return 1 << ([...replaced(word.replaceAll("-", ""), SHORT_VOWELS)].reduce((sum, letter) => sum + letter.charCodeAt(0), 0) % 4);
}

/** @param {string} word */
export const isMarathi = (word) => /^[\u0900-\u097f]/.test(word);

/** @param {string} word */
function marathiStem(word) {
  const whole = NOT_STEMMED.get(word);
  if (whole) return whole;
  let left = replaced(word, SHORT_VOWELS).replace(HALF_NASAL, "ं") || word;
  left = without(GENITIVE, left, 2);
  left = without(POSTPOSITION, left, 2);
  left = without(CASE_ENDING, left, 3);
  left = without(LAST_VOWEL, left, 2);
  const shorter = without(CASE_ENDING, left, 3);
  return shorter === left ? left : without(LAST_VOWEL, shorter, 2);
}

/** @param {RegExp} ending @param {string} word @param {number} fewestLetters */
function without(ending, word, fewestLetters) {
  const left = word.replace(ending, "");
  return (left.match(/[अ-ह]/g) ?? []).length >= fewestLetters ? left : word;
}

/** @param {string} word */
export function asUsuallyTyped(word) {
  const withEyelash = word.replace(/(?<!का|सू|[पमआ])र(?=्या)/g, "ऱ");
  return withEyelash.replaceAll("अ\u0949", "ऑ").replaceAll("अ\u0945", "ॲ").replaceAll("\u0945\u0902", "\u0901");
}

/** A quick likeness of the analysed text, in which the beginning of a term can be looked for. @param {string} text */
export const rough = (text) => replaced(fold(text), [...SHORT_VOWELS, ...CONJUNCTS]).replace(UNSURE, "");
