import { qualifiedName, Results, type TestReport, type TestStatus } from './results.js';

// No XML parser: runners leave control characters unescaped, and tests print between the elements.
// No part of a tag may hold `<`, so each character is looked at a fixed number of times.
const ELEMENTS = 'testsuites|testsuite|testcase|failure|error|skipped';
const ATTRIBUTES = String.raw`(?:\s+[\w:.-]+\s*=\s*(?:"[^"<]*"|'[^'<]*')){0,64}`;
const MARKUP = new RegExp(String.raw`<!--|<!\[CDATA\[|<(/?)(${ELEMENTS})(${ATTRIBUTES})\s*(/?)>`, 'g');
const ATTRIBUTE = /\s+([\w:.-]+)\s*=\s*(?:"([^"]*)"|'([^']*)')/gy;
const ENTITY = /&(?:(lt|gt|amp|quot|apos)|#(x[\da-fA-F]{1,5}|\d{1,6}));/g;
const NAMED_ENTITIES: Record<string, string> = { lt: '<', gt: '>', amp: '&', quot: '"', apos: "'" };

interface Tag {
  element: string;
  attributes: string;
  opens: boolean;
  closes: boolean;
}

export function readJunit(text: string): TestReport {
  const reader = new JunitReader();
  for (const tag of tagsOf(text)) reader.read(tag);
  return reader.finish();
}

/** The tags that matter, from the first suite on, outside comments and CDATA. */
function* tagsOf(text: string): Generator<Tag> {
  const markup = new RegExp(MARKUP);
  const unterminated = new Set<string>();
  let started = false;
  for (let match = markup.exec(text); match; match = markup.exec(text)) {
    const [whole, leadingSlash, element, attributes = '', trailingSlash] = match;
    started ||= element?.startsWith('testsuite') === true && !leadingSlash;
    if (!started) continue;
    if (element) {
      yield { element, attributes, opens: !leadingSlash, closes: Boolean(leadingSlash || trailingSlash) };
    } else if (!unterminated.has(whole)) {
      const end = text.indexOf(whole === '<!--' ? '-->' : ']]>', markup.lastIndex);
      if (end === -1) unterminated.add(whole);
      else markup.lastIndex = end;
    }
  }
}

class JunitReader {
  readonly #results = new Results();
  readonly #suites: { element: string; name: string }[] = [];
  #test: { name: string; outcome: TestStatus } | undefined;
  #started = false;
  #problem: TestReport['problem'] = null;

  read(tag: Tag): void {
    if (tag.element.startsWith('testsuite')) {
      if (tag.opens) this.#openSuite(tag);
      if (tag.closes) this.#closeSuite(tag);
    } else if (this.#suites.length > 0) {
      if (tag.element === 'testcase') this.#readTest(tag);
      else if (tag.opens) this.#readVerdict(tag);
    }
  }

  finish(): TestReport {
    if (!this.#started) this.#problem = 'no_report';
    if (this.#suites.length > 0) this.#problem ??= 'cut_short';
    return { results: this.#results.byName, problem: this.#problem };
  }

  get #suiteName(): string {
    return this.#suites.at(-1)?.name ?? '';
  }

  #openSuite({ element, attributes }: Tag): void {
    const isRoot = this.#suites.length === 0 || element === 'testsuites';
    if (isRoot && this.#started) this.#problem ??= 'doubled';
    this.#started = true;
    const own = element === 'testsuite' ? attributesOf(attributes).get('name') : undefined;
    this.#suites.push({ element, name: own ? qualifiedName(this.#suiteName, own) : this.#suiteName });
  }

  #closeSuite({ element }: Tag): void {
    if (this.#test || this.#suites.pop()?.element !== element) this.#problem ??= 'malformed';
  }

  #readTest(tag: Tag): void {
    if (tag.opens === (this.#test !== undefined)) this.#problem ??= 'malformed';
    if (tag.opens) {
      const attributes = attributesOf(tag.attributes);
      this.#test = { name: this.#nameOf(attributes), outcome: declaredOutcome(attributes) };
    }
    if (tag.closes && this.#test) {
      this.#results.add(this.#test.name, this.#test.outcome);
      this.#test = undefined;
    }
  }

  /** A suite's name can hold a timestamp, so it stands in only for a class name that says nothing. */
  #nameOf(attributes: Map<string, string>): string {
    const name = attributes.get('name') ?? '';
    const className = attributes.get('classname') ?? '';
    const saysNothing = ['', 'test', name].includes(className);
    return qualifiedName(saysNothing ? this.#suiteName : qualifiedName('', className), name);
  }

  #readVerdict({ element }: Tag): void {
    if (element === 'skipped') {
      if (this.#test?.outcome === 'pass') this.#test.outcome = 'skip';
    } else if (this.#test) {
      this.#test.outcome = 'fail';
    } else {
      this.#results.add(qualifiedName(this.#suiteName, `(suite ${element})`), 'fail');
    }
  }
}

function declaredOutcome(attributes: Map<string, string>): TestStatus {
  const status = attributes.get('status') ?? '';
  if (attributes.has('failure') || /^(fail|error)/.test(status)) return 'fail';
  return /^(notrun|skip|disabled)/.test(status) ? 'skip' : 'pass';
}

function attributesOf(source: string): Map<string, string> {
  const attributes = new Map<string, string>();
  for (const [, name = '', doubleQuoted, singleQuoted = ''] of source.matchAll(ATTRIBUTE)) {
    attributes.set(name, (doubleQuoted ?? singleQuoted).replace(ENTITY, characterOf));
  }
  return attributes;
}

function characterOf(_entity: string, name: string | undefined, code: string): string {
  return name ? (NAMED_ENTITIES[name] as string) : String.fromCodePoint(Number(`0${code}`));
}
