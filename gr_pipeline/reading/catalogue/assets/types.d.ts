// The shapes of the files that gr_pipeline/reading/catalogue writes.

/** A name in each language that has one. English always does. */
type Named = { en: string } & Record<string, string>;
type Holder = "archive.org" | "wayback" | "hub";
type Kind = "withdrawn" | "unlisted" | "reappeared" | "edited" | "reuploaded";
/** How many GRs have 0, 1, 2 and 3 verified copies. */
type Verified = number[];

interface Site {
  build: string;
  built_on: string;
  made_up: boolean;
  total: number;
  /** How many GRs are dated after the build, by mistake. They have the first ranks. */
  postdated: number;
  /** How many GRs have a subject, which was read from their PDF. */
  with_subject: number;
  languages: string[];
  names: Record<string, Named>;
  examples: string[];
  portal: string;
  dataset: string | null;
  departments: { code: string; name: Named; count: number; newest: string | null }[];
  /** Newest first: a year, its first rank, and the rank after its last. */
  years: [string, number, number][];
  block: { rows: number; details: number; changes: number };
  changes: Record<Kind | "all", number>;
  downloads: { format: "csv" | "parquet"; path: string; bytes: number }[];
}

interface Contents {
  /** The first term of each file under terms/. */
  starts: string[];
  /** The prefixes that have a file under broad/. */
  broad: string[];
  /** The first letters that have a file under spelling/. */
  letters: string[];
}

interface Row {
  code: string;
  title: string;
  department: string;
  date?: string;
  subject?: string;
  number?: string;
  gone?: "withdrawn" | "unlisted";
}

interface Change {
  code: string;
  title: string;
  department: string;
  kind: Kind;
  date: string;
  edits?: [string, string | null, string | null][];
}

interface Version {
  sha256?: string;
  size?: number;
  copies: { holder: Holder; url: string; verified?: string }[];
}

interface Details {
  first_seen: string;
  last_seen: string;
  portal?: string;
  read?: { holder: Holder | "portal"; url: string; version?: number };
  versions?: Version[];
  history?: Change[];
  pages?: number;
  /** The citations as written, and the rank of the GR that each names. */
  cites?: string[];
  targets?: (number | null)[];
  cited_by?: number[];
}

interface Health {
  verified: Verified;
  holders: { holder: Holder; recorded: number; verified: number }[];
  without_copy: number;
  chart: [string, Verified][];
  runs: { date: string; command: string; status: string; errors: number }[];
}

/** What a view gives the frame. `status` is read out by screen readers. */
interface Page {
  title: string;
  content: Child[];
  status?: string;
}

type Child = Node | string | number | false | null | undefined | Child[];
