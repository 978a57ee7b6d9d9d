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
  /** How many GRs have their text in the index. */
  with_text: number;
  languages: string[];
  names: Record<string, Named>;
  examples: string[];
  holders: Record<string, string>;
  portal: string;
  dataset: string | null;
  departments: Department[];
  /** The names of those that a correction took a GR from. They may have none left. */
  former_departments: Record<string, Named>;
  /** The newest GR's day, the last check of the portal and the last complete crawl; and the days that no crawl covered. */
  freshness: Record<"newest" | "checked" | "crawled", { day: string | null; old_after: number }> & { uncovered: string[] };
  /** GRs of this day or later have a page under gr/. */
  pages_since: string;
  /** If the site had no room for all texts: the first day whose texts are there, and how many are not. */
  text_since: string | null;
  left_off: number;
  /** By department, the one that has its earlier GRs. */
  predecessors: Record<string, string>;
  /** The saved searches, each with its file under feeds/. */
  searches: { words: string; feed: string }[];
  /** Newest first: a year, its first rank, and the rank after its last. */
  years: [string, number, number][];
  block: { rows: number; details: number; changes: number };
  changes: Record<Kind | "all", number>;
  downloads: { format: "csv" | "parquet"; path: string; bytes: number }[];
}

interface Department {
  code: string;
  name: Named;
  count: number;
  with_text: number;
  years: number[];
  newest: string | null;
  /** How many GRs the portal says that it has. */
  listed?: number;
}

interface Change {
  kind: Kind;
  date: string;
  edits?: [string, string | null, string | null][];
}

interface Version {
  sha256?: string;
  size?: number;
  copies: { holder: Holder; url?: string; verified?: string }[];
}

interface Details {
  first_seen: string;
  last_seen: string;
  portal?: string;
  read?: { holder: Holder | "portal"; url: string; version?: number };
  versions?: Version[];
  history?: Change[];
  /** The values that the portal showed before it corrected them, by field. */
  earlier?: Record<string, string | null>;
  pages?: number;
  has_text?: boolean;
  from_ocr?: boolean;
  corrigendum?: boolean;
  /** The citations as written, and the rank of the GR that each names. */
  cites?: string[];
  targets?: (number | null)[];
  /** The ranks of the GRs that cite it, oldest first, and of the corrigenda among them. */
  cited_by?: number[];
  corrigenda?: number[];
}

interface Health {
  verified: Verified;
  holders: { holder: Holder; recorded: number; verified: number }[];
  with_copy: number;
  chart: [string, Verified][];
  runs: { date: string; command: string; status: string; errors: number }[];
}

/** What a view gives the frame. `status` is read out by screen readers. */
interface Page {
  title: string;
  content: Child[];
  status?: string;
  /** The address to share, if it is not the page's own. */
  canonical?: string;
  whenDrawn?: () => void;
}

type Child = Node | string | number | false | null | undefined | Child[];
