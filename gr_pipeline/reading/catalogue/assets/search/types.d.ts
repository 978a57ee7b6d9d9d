// The shapes of the index, and of a search.

/** gr_pipeline/search/index.py describes the index. */
interface Summary {
  /** The text at which each shard begins. */
  starts: string[];
  /** A term that so many GRs have has a file under lists/. */
  common: number;
  /** With so many, that file has two bits for every GR. */
  very_common: number;
  /** The first letters that have a file under spelling/. */
  initials: string;
  departments: string[];
  /** For each day that has GRs, newest first: how much older it is than the last, or than 1970, and its GRs. */
  day_gaps: number[];
  day_counts: number[];
}

interface Shard {
  terms: string[];
  words: string[];
  grs: number[];
  sizes: number[];
  links: Record<string, [string, string, number, number][]>;
}

/** A term, its commonest form, its number of GRs, and its weight in hundredths. */
interface Link {
  term: string;
  word: string;
  grs: number;
  weight: number;
}

interface Entry {
  term: string;
  word: string;
  grs: number;
  links: Link[];
  postings: Uint8Array;
}

interface Word {
  typed: string;
  term: string;
  isQuoted: boolean;
  isYear: boolean;
  joined: string[];
}

interface Query {
  text: string;
  words: Word[];
  phrases: RegExp[];
  days: [string, string] | null;
  number: string[];
  longCode: string;
}

interface Filters {
  department?: string;
  year?: string;
  since?: string;
  until?: string;
}

/** As `Found` in gr_pipeline/search/find.py. */
interface Found {
  sort: string;
  ranks: number[];
  partial: Map<number, string[]>;
  also: Map<string, string[]>;
  terms: Set<string>[];
  unchecked: number;
  byFigures: boolean;
}

interface Row {
  code: string;
  title: string;
  department: string;
  /** As the portal listed it, if the department is not known. */
  department_name?: string;
  date?: string;
  subject?: string;
  number?: string;
  gone?: "withdrawn" | "unlisted";
  /** The operator withholds its text, and all that was read from it. */
  withheld?: true;
  /** Its file under text/, and its place there. */
  text?: [string, number];
}

/** As `GrText` in gr_pipeline/text/store.py. `read` says how each page was read. */
interface GrText {
  pages: string[];
  english: string[];
  read: string[];
  origin: string | null;
  licence: string | null;
  credit: string | null;
}
