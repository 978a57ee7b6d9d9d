// Finds the days and months among the words of a query, as gr_pipeline/search/query.py does.

const MONTHS = [
  "jan(?:uary)?|जाने(?:वार[िी])?",
  "feb(?:ruary)?|फेब्र[ुू](?:वार[िी])?",
  "mar(?:ch)?|मार्च",
  "apr(?:il)?|एप्र[िी]ल",
  "may|मे",
  "june?|ज[ुू]न",
  "july?|ज[ुू]लै",
  "aug(?:ust)?|(?:अॉ|आ)गस्ट",
  "sep(?:t|tember)?|सप्टें(?:बर)?",
  "oct(?:ober)?|(?:अॉ|आ)क्टो(?:ं?बर)?",
  "nov(?:ember)?|नोव्हें(?:बर)?",
  "dec(?:ember)?|ड[िी]सें(?:बर)?",
];
export const YEAR = "(?:18|19|20)[0-9]{2}";
/** @type {Record<string, string>} */
const PARTS = {
  D: "(?<day>[0-9]{1,2})(?:st|nd|rd|th)?",
  M: "(?<month>[0-9]{1,2})",
  N: `(?<month>${MONTHS.join("|")})`,
  Y: `(?<year>${YEAR})`,
  ".": " ?[./-] ?",
  "-": "[.-]",
  " ": "[ ,.-]*",
};
const LABEL = "(?:(?:दिनांक|दि|dated?|dtd?)[ .,:-]*)?";
const FORMS = ["D.M.Y", "Y-M-D", "D N Y", "N D Y", "N Y"].map((form) =>
  new RegExp(`(?<![a-z0-9\\u0900-\\u0963/-])${LABEL}${[...form].map((part) => PARTS[part]).join("")}(?![0-9/])`, "g"));

/** The text without its days and months, and the first and last day of each, sorted. @param {string} spelledText */
export function takeDates(spelledText) {
  /** @type {string[]} */
  const days = [];
  /** @param {string} whole @param {any[]} rest */
  function take(whole, ...rest) {
    const { day, month: name, year } = rest.pop();
    const month = MONTHS.findIndex((names) => new RegExp(`^(?:${names})$`).test(name)) + 1 || Number(name);
    const last = new Date(Date.UTC(year, month, 0)).getUTCDate();
    const ends = day ? [Number(day)] : [1, last];
    if (month < 1 || month > 12 || ends[0] < 1 || ends[0] > last) return whole;
    days.push(...ends.map((end) => new Date(Date.UTC(year, month - 1, end)).toISOString().slice(0, 10)));
    return " , ";
  }
  const text = FORMS.reduce((left, form) => left.replace(form, take), spelledText);
  return { text, days: days.sort() };
}
