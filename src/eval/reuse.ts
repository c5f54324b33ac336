import fs from 'node:fs';
import path from 'node:path';
import { stagingPath } from '../core/atomic.js';
import { idPattern } from '../core/ids.js';
import { workKey } from '../core/memo.js';
import { readEpisode, type StoredEpisode } from '../evidence/read.js';
import type { Receipt } from '../scoring/receipt.js';
import { causeOf } from './result.js';

/**
 * What an output folder has scored before: a link, named for all that decided a result, to its episode.
 * A link is made in one step and after its episode, so no way of stopping a run leaves a half-written one.
 */
export class EarlierResults {
  private readonly links: string;

  constructor(private readonly output: string) {
    this.links = path.join(output, '.results');
    fs.mkdirSync(this.links, { recursive: true });
  }

  /** Evidence that has since been removed or damaged counts for nothing. */
  find(inputs: object): StoredEpisode | undefined {
    const link = this.linkFor(inputs);
    if (!fs.existsSync(link)) return undefined;
    try {
      const member = path.basename(fs.readlinkSync(link));
      return idPattern('episode').test(member) ? readEpisode(path.join(this.output, member)) : undefined;
    } catch {
      return undefined;
    }
  }

  /** The next run tries again after a null reward, and after a crash that left no work, as in an outage. */
  remember(inputs: object, receipt: Receipt): void {
    const { episode_id, reward, patch_id, finding_id } = receipt;
    const isVoid = causeOf(receipt) === 'agent_crashed' && patch_id === null && finding_id === null;
    const link = this.linkFor(inputs);
    if (reward === null || isVoid) return void fs.rmSync(link, { force: true });
    const staged = stagingPath(link);
    fs.symlinkSync(`../${episode_id}`, staged);
    fs.renameSync(staged, link);
  }

  private linkFor(inputs: object): string {
    return path.join(this.links, workKey(inputs));
  }
}
