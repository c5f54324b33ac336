import { TrvsError } from '../../core/errors.js';
import type { Kernel } from '../../kernel/kernel.js';

const SPLIT_TYPES = ['train', 'validation', 'test'];
/** What TRL asks for when its user names no environment. */
const ANY_ENVIRONMENT = 'env';

/** Names only. A trainer copies every key into its data set, and the server trusts none of it back. */
export interface TaskSpec {
  task_id: string;
  name: string;
}

/** The environment as the Open Reward Standard shows it. */
export class Catalog {
  readonly name: string;
  private readonly specs = new Map<string, TaskSpec[]>();

  constructor(kernel: Kernel) {
    this.name = kernel.name.toLowerCase();
    for (const [split, entries] of kernel.splits()) {
      const specs = entries.map(({ task_id, name }) => ({ task_id, name }));
      this.specs.set(split, specs);
    }
  }

  checkName(given: string | null | undefined): void {
    if (!given || [this.name, ANY_ENVIRONMENT].includes(given.toLowerCase())) return;
    throw new TrvsError('ORS_NOT_FOUND', `There is no such environment. This server has "${this.name}".`);
  }

  splits(): { name: string; type: string }[] {
    return [...this.specs.keys()].map((name) => ({
      name,
      type: SPLIT_TYPES.includes(name) ? name : 'validation',
    }));
  }

  tasks(split: string): TaskSpec[] {
    const specs = this.specs.get(split);
    if (specs) return specs;
    const known = [...this.specs.keys()].join(', ');
    throw new TrvsError(
      'ORS_BAD_REQUEST',
      `There is no split ${JSON.stringify(split.slice(0, 100))}. The splits are: ${known}.`,
    );
  }

  /** A negative index counts from the end. */
  taskAt(split: string, index: number): TaskSpec {
    const specs = this.tasks(split);
    const spec = specs.at(index);
    if (spec) return spec;
    throw new TrvsError(
      'ORS_BAD_REQUEST',
      `Index ${index} is outside the split, whose size is ${specs.length}.`,
    );
  }
}
