// Activating an environment can take a second, so it is done once, and the variables that it leaves are sealed.
import { TrvsError } from '../../core/errors.js';
import { variablesIn } from '../../core/shell-words.js';
import { KiB } from '../../core/sizes.js';
import { keepEnds, printableLine } from '../../core/text.js';
import type { Variables } from '../../ecosystems/ecosystem.js';
import type { ImageRoot } from '../../execution/images/root.js';
import { DEFAULT_LIMITS, openSandbox } from '../../execution/sandbox.js';
import { toolchainOfImage } from '../../toolchain/image/toolchain.js';
import type { MountedImage } from '../../toolchain/toolchain.js';
import type { Snapshot } from '../../tree/snapshot.js';

const TIMEOUT_SECONDS = 300;
const OF_THE_SHELL = /^(?:_|SHLVL|PWD|OLDPWD|PS1|HOSTNAME)=/;

/** With no `activate`, they are those of an interactive shell, as one gets from `docker run -it`. */
export async function captureVariables(
  image: MountedImage,
  root: ImageRoot,
  trees: Snapshot[],
  activate: string | undefined,
): Promise<Variables> {
  if (!root.realPath('/bin/sh'))
    throw new TrvsError('IMAGE_INVALID', `The image ${image.digest} has no /bin/sh, which trvs needs.`);
  const toolchain = toolchainOfImage(image);
  const hasBash = root.hasProgram('bash', toolchain.searchPath);
  const shell = hasBash ? ['bash', activate === undefined ? '-ic' : '-c'] : ['/bin/sh', '-c'];
  const script = `{\n${activate || ':'}\n} && env -0 >{exchange}/variables`;
  const sandbox = await openSandbox();
  try {
    const workspace = await sandbox.open({ trees, changes: [], toolchain, limits: DEFAULT_LIMITS });
    const command = { run: [...shell, script], timeout: TIMEOUT_SECONDS, collect: 'variables' };
    const { exitCode, collected, stderr } = await workspace.run(command);
    if (exitCode === 0 && collected)
      return variablesIn(
        collected
          .toString()
          .split('\0')
          .filter((line) => !OF_THE_SHELL.test(line)),
      );
    const said = printableLine(keepEnds(stderr.toString(), KiB).trim());
    throw new TrvsError(
      'IMAGE_INVALID',
      `The environment of the image ${image.digest} could not be activated: ${said}. Check activate in trvs.yaml.`,
    );
  } finally {
    await sandbox.close();
  }
}
