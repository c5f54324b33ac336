// BM25, for one query. Only the query's words are counted, so no index is built.

const SATURATION = 1.2;
const LENGTH_WEIGHT = 0.75;
const MAX_TERMS = 2000;

/** A text, as far as the query cares. */
export interface Bag {
  length: number;
  counts: Map<string, number>;
}

/** A name counts whole and by its parts, so that `parameterLimit` finds "limits". */
function termsOf(name: string): string[] {
  const parts = name.match(/\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{Lo}]+/gu) ?? [];
  const stems = [name, ...parts].map((word) => word.toLowerCase().replace(/(?<=...)(ing|ed|es|e|s)$/, ''));
  return [...new Set(stems)].filter((stem) => stem.length > 1);
}

function namesIn(text: string): string[] {
  return text.match(/[\w\u00c0-\u1fff\u3040-\ud7ff]{2,80}/g) ?? [];
}

export function sumOf(bags: Bag[]): Bag {
  const sum: Bag = { length: 0, counts: new Map() };
  for (const { length, counts } of bags) {
    sum.length += length;
    for (const [term, count] of counts) sum.counts.set(term, (sum.counts.get(term) ?? 0) + count);
  }
  return sum;
}

export class Query {
  private readonly weights = new Map<string, number>();
  private readonly matches = new Map<string, string[]>();

  constructor(text: string) {
    const counts = new Map<string, number>();
    for (const term of namesIn(text).flatMap(termsOf)) counts.set(term, (counts.get(term) ?? 0) + 1);
    for (const [term, count] of [...counts].slice(0, MAX_TERMS)) this.weights.set(term, Math.sqrt(count));
  }

  bagOf(text: string): Bag {
    const names = namesIn(text);
    const counts = new Map<string, number>();
    for (const name of names)
      for (const term of this.termsIn(name)) counts.set(term, (counts.get(term) ?? 0) + 1);
    return { length: names.length, counts };
  }

  /** How well each bag matches, as a share of the best one's score. */
  scores(bags: Bag[]): number[] {
    const meanLength = bags.reduce((sum, { length }) => sum + length, 0) / bags.length || 1;
    const holders = new Map<string, number>();
    for (const { counts } of bags)
      for (const term of counts.keys()) holders.set(term, (holders.get(term) ?? 0) + 1);
    const scores = bags.map(({ length, counts }) => {
      const damping = SATURATION * (1 - LENGTH_WEIGHT + (LENGTH_WEIGHT * length) / meanLength);
      let score = 0;
      for (const [term, count] of counts) {
        const rarity = Math.log((bags.length + 1) / ((holders.get(term) as number) + 0.5));
        score += ((this.weights.get(term) as number) * rarity * count) / (count + damping);
      }
      return score;
    });
    const best = scores.reduce((most, score) => Math.max(most, score), 0) || 1;
    return scores.map((score) => score / best);
  }

  private termsIn(name: string): string[] {
    let terms = this.matches.get(name);
    if (!terms) {
      terms = termsOf(name).filter((term) => this.weights.has(term));
      this.matches.set(name, terms);
    }
    return terms;
  }
}
