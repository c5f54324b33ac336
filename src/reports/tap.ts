import { qualifiedName, Results, type TestReport, type TestStatus } from './results.js';

const INDENT = 4;
const MAX_DEPTH = 64;

const RESULT = /^(not )?ok(?: (\d{1,9}))?(?: (.*))?$/s;
const RESULT_AFTER_OUTPUT = /(?:not )?ok \d{1,9}(?: |$)/;
const PLAN = /^1\.\.(\d{1,9})(?: +#.*)?$/s;
const DIRECTIVE = /(?:^| )# ?(skip(?:ped)?\b|todo\b|time=)/i;

interface TestPoint {
  number: number | undefined;
  group: string;
  name: string;
  outcome: TestStatus;
  subtests: TestPoint[];
}

/** The results at one depth of nesting. */
interface Level {
  points: TestPoint[];
  /** They count only where the runner numbers nothing; otherwise a test printed them. */
  unnumbered: TestPoint[];
  /** A result that followed other output on its line. It counts when its number comes no other way. */
  glued?: TestPoint;
  plan?: number;
  /** Whether deeper lines are subtests, and whether they come before their parent or after it. */
  announced?: 'before' | 'after';
}

export function readTap(text: string): TestReport {
  const reader = new TapReader();
  for (const [line] of text.replace(/^\uFEFF/, '').matchAll(/[^\n]+/g)) reader.read(line.trimEnd());
  return reader.finish();
}

/**
 * Tests print into the stream that their runner reports on. The runner's numbering tells the two
 * apart, and a number that both claim makes the report doubled: a printed line never wins.
 */
class TapReader {
  #top: Level = { points: [], unnumbered: [] };
  #levels = [this.#top];
  #problem: TestReport['problem'] = null;
  #hasVersion = false;
  #group = '';
  #previousWasResult = false;
  #diagnosticsIndent: number | undefined;

  read(line: string): void {
    const content = line.trimStart();
    const indent = line.length - content.length;
    if (content === '' || this.#isDiagnostic(indent, content)) return;
    this.#previousWasResult = false;
    const depth = indent / INDENT;
    if (content.startsWith('#')) this.#readComment(depth, content);
    else if (this.#isVersion(line)) this.#readVersion();
    else if (!this.#readPlan(depth, content) && !this.#readResult(depth, content)) this.#readOutput(content);
  }

  finish(): TestReport {
    this.#closeBelow(0);
    const results = new Results();
    const points = this.#settle(this.#top);
    collect(points, '', results);
    const isEmpty = points.length === 0 && this.#top.plan === undefined && !this.#hasVersion;
    return { results: results.byName, problem: isEmpty ? 'no_report' : this.#problem };
  }

  /** The YAML block under a result quotes values, which may look like anything. */
  #isDiagnostic(indent: number, content: string): boolean {
    if (this.#diagnosticsIndent === undefined) {
      if (!this.#previousWasResult || content !== '---' || indent === 0) return false;
      this.#diagnosticsIndent = indent;
      return true;
    }
    const isInside = indent >= this.#diagnosticsIndent;
    if (!isInside || (indent === this.#diagnosticsIndent && content === '...')) {
      this.#diagnosticsIndent = undefined;
      this.#previousWasResult = false;
    }
    return isInside;
  }

  /** The first header may follow other output on its line. */
  #isVersion(line: string): boolean {
    return this.#hasVersion ? line.startsWith('TAP version ') : /TAP version \d\d$/.test(line);
  }

  #readVersion(): void {
    const { plan, points } = this.#top;
    if (this.#hasVersion || (plan === points.length && plan > 0)) {
      this.#problem ??= 'doubled';
    } else {
      // What came before the header was printed while the tests loaded.
      this.#top = { points: [], unnumbered: [] };
      this.#levels = [this.#top];
      this.#problem = null;
    }
    this.#hasVersion = true;
  }

  #readComment(depth: number, content: string): void {
    if (content.startsWith('# Subtest')) {
      const level = this.#enter(depth);
      if (level) level.announced = 'before';
    } else if (depth === 0 && this.#hasVersion) {
      this.#group = qualifiedName('', content.slice(1));
    }
  }

  #readPlan(depth: number, content: string): boolean {
    const match = PLAN.exec(content);
    const level = match && this.#enter(depth);
    if (!level) return false;
    if (level.plan !== undefined) this.#problem ??= 'doubled';
    level.plan = Number(match[1]);
    return true;
  }

  #readResult(depth: number, content: string): boolean {
    const point = this.#parsePoint(content);
    const level = point && this.#enter(depth);
    if (!level) return false;
    this.#previousWasResult = true;
    if (!this.#accept(level, point)) return true;
    point.subtests = this.#closeBelow(depth);
    level.announced = content.endsWith(' {') ? 'after' : undefined;
    return true;
  }

  #readOutput(content: string): void {
    const start = content.search(RESULT_AFTER_OUTPUT);
    const point = start >= 0 ? this.#parsePoint(content.slice(start)) : undefined;
    if (!point) return;
    const level = this.#top;
    takeGlued(level, point.number);
    if (point.number === level.points.length && point.outcome === 'fail') this.#problem ??= 'doubled';
    if (point.number !== level.points.length + 1) return;
    if (level.glued?.number !== point.number || level.glued.outcome === 'pass') level.glued = point;
    this.#previousWasResult = true;
  }

  #parsePoint(content: string): TestPoint | undefined {
    const match = RESULT.exec(content);
    if (!match) return undefined;
    const [, failed, digits, description = ''] = match;
    const directive = DIRECTIVE.exec(description);
    const title = description.slice(0, directive?.index);
    // tape writes no dash, and is the runner that names its groups in comments.
    const isDashed = title === '-' || title.startsWith('- ');
    return {
      number: digits === undefined ? undefined : Number(digits),
      group: isDashed ? '' : this.#group,
      name: isDashed ? title.slice(2).replace(/ \{$|\\([\\#])/g, '$1') : title,
      outcome: outcomeOf(failed !== undefined, directive?.[1]?.toLowerCase()),
      subtests: [],
    };
  }

  #accept(level: Level, point: TestPoint): boolean {
    if (point.number === undefined) {
      level.unnumbered.push(point);
      return level.points.length === 0;
    }
    takeGlued(level, point.number);
    const last = level.points.length;
    if (point.number === last + 1) {
      const { glued } = level;
      if (glued?.number === point.number && glued.outcome === 'fail' && point.outcome !== 'fail') {
        this.#problem ??= 'doubled';
      }
      level.points.push(point);
      return true;
    }
    if (point.number === last || (point.number < last && point.outcome !== 'pass'))
      this.#problem ??= 'doubled';
    return false;
  }

  /** The level at a depth, which is opened if its parent announced subtests. */
  #enter(depth: number): Level | undefined {
    if (depth === this.#levels.length && depth <= MAX_DEPTH && this.#levels[depth - 1]?.announced) {
      this.#levels.push({ points: [], unnumbered: [] });
    }
    if (this.#levels[depth]?.announced === 'after') this.#closeBelow(depth);
    return this.#levels[depth];
  }

  /** Ends every deeper level, and returns the subtests that still wait for their parent. */
  #closeBelow(depth: number): TestPoint[] {
    let waiting: TestPoint[] = [];
    while (this.#levels.length > depth + 1) {
      waiting = this.#settle(this.#levels.pop() as Level);
      const parent = this.#levels.at(-1) as Level;
      const owner = parent.announced === 'after' ? parent.points.at(-1) : undefined;
      if (owner) [owner.subtests, waiting] = [waiting, []];
      parent.announced = undefined;
    }
    return waiting;
  }

  /** A level's results, held against its plan. */
  #settle(level: Level): TestPoint[] {
    takeGlued(level, (level.plan ?? 0) + 1);
    const points = level.points.length > 0 ? level.points : level.unnumbered;
    if (level !== this.#top && level.plan === undefined && points.length === 0) return points;
    if (level.plan === undefined || points.length < level.plan) this.#problem ??= 'cut_short';
    else if (points.length > level.plan) this.#problem ??= 'malformed';
    return points;
  }
}

/** Counts the glued result when the numbering goes on past it. */
function takeGlued(level: Level, nextNumber: number | undefined): void {
  const missing = level.points.length + 1;
  if (level.glued?.number === missing && nextNumber === missing + 1) level.points.push(level.glued);
}

function outcomeOf(failed: boolean, directive: string | undefined): TestStatus {
  if (directive === 'todo') return 'skip';
  if (failed) return 'fail';
  return directive?.startsWith('skip') ? 'skip' : 'pass';
}

function collect(points: TestPoint[], parent: string, results: Results): void {
  for (const point of points) {
    const name = qualifiedName(parent || point.group, point.name);
    collect(point.subtests, name, results);
    results.add(name, point.outcome);
  }
}
