// One try at a check, with what was seen of the host meanwhile.
import { codeOf, messageOf } from '../../core/errors.js';
import type { Circumstances, Executor, Job, JobResult } from '../../execution/executor.js';
import type { Trouble } from '../../execution/trouble.js';
import type { Toolchain, ToolchainState } from '../../toolchain/toolchain.js';
import type { Change } from '../../tree/files.js';
import type { TestRig } from '../test-run.js';
import { type Examination, hostFault } from '../verdict.js';

/** A check of one task that runs code, and where it runs. */
export interface LiveCheck {
  toolchain: Toolchain;
  executor: Pick<Executor, 'run'>;
  verify(rig: TestRig, changes: Change[]): Promise<Examination>;
}

/** Sets apart what an executor throws, which is the host's doing, from a fault in trvs. */
class HostFailure extends Error {}

export class Attempt {
  private readonly madeAt = Date.now();

  private constructor(
    readonly examination: Examination,
    private readonly jobs: Circumstances[],
  ) {}

  static async make(
    { toolchain, executor, verify }: LiveCheck,
    changes: Change[],
    alone = false,
  ): Promise<Attempt> {
    const jobs: Circumstances[] = [];
    const run = async (job: Job): Promise<JobResult> => {
      const isLaterStage = jobs.length > 0;
      const result = await executor.run({ ...job, alone, isLaterStage }).catch((cause: unknown) => {
        throw new HostFailure(messageOf(cause), { cause });
      });
      jobs.push(result.circumstances);
      return result;
    };
    const examination = await verify({ toolchain, executor: { run } }, changes).catch((error: unknown) => {
      if (!(error instanceof HostFailure)) throw error;
      return { verdict: hostFault(error.message, codeOf(error.cause)) };
    });
    return new Attempt(examination, jobs);
  }

  get state(): Examination['verdict']['state'] {
    return this.examination.verdict.state;
  }

  get startedAt(): number {
    return this.jobs[0]?.startedAt ?? this.madeAt;
  }

  get endedAt(): number {
    return this.jobs.at(-1)?.endedAt ?? this.madeAt;
  }

  /** The time that its jobs ran for, without their waits in the pool. */
  get milliseconds(): number {
    return this.jobs.reduce((sum, { startedAt, endedAt }) => sum + endedAt - startedAt, 0);
  }

  async troubles(): Promise<Trouble[]> {
    return [...new Set((await Promise.all(this.jobs.map((job) => job.troubles()))).flat())];
  }

  /** The toolchain that it ran on, as that is now. */
  async toolchainState(): Promise<ToolchainState> {
    return this.jobs[0]?.toolchainState() ?? { changedAt: 0, mark: '' };
  }
}
