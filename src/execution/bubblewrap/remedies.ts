// Why a host refuses the sandbox, and what mends that there.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { shippedPath } from '../../core/locations.js';
import { SYSTEM_PATH } from '../../toolchain/host/installation.js';
import { findProgram } from '../../toolchain/host/programs.js';
import { isProcMasked } from './privileges.js';

/** All that the choice of a remedy rests on. */
export interface HostSigns {
  /** The text of a file, or '' when there is none. */
  read(file: string): string;
  missingPrograms: string[];
  makesNamespaces: boolean;
  isProcMasked: boolean;
}

const PROGRAMS = ['unshare', 'mount', 'setpriv', 'mkfifo'];
const MANUAL = 'docs/deployment.md has the options for each runtime.';

export function hostSigns(): HostSigns {
  const trial = ['--unshare-all', '--hostname', 'trial', '--ro-bind', '/', '/', '/bin/sh', '-c', ':'];
  return {
    read(file) {
      try {
        return fs.readFileSync(file, 'utf8').trim();
      } catch {
        return '';
      }
    },
    missingPrograms: PROGRAMS.filter((name) => !findProgram(name, SYSTEM_PATH)),
    makesNamespaces: spawnSync('bwrap', trial).status === 0,
    isProcMasked: isProcMasked(),
  };
}

function sysctlRemedy({ read }: HostSigns): string | undefined {
  const blocked = [
    ['kernel.unprivileged_userns_clone', '1'],
    ['user.max_user_namespaces', '15000'],
  ].find(([name = '']) => read(`/proc/sys/${name.replace('.', '/')}`) === '0');
  if (!blocked) return undefined;
  return `The kernel's settings forbid user namespaces. Allow them for good: echo ${blocked.join('=')} | sudo tee /etc/sysctl.d/60-trvs.conf && sudo sysctl --system.`;
}

/** The first cause that fits. Each names the kind of host, and then the way to mend it. */
export function remedyFor(signs: HostSigns): string {
  const { read } = signs;
  const [major = 0, minor = 0] = read('/proc/sys/kernel/osrelease').split('.').map(Number);
  const profile = read('/proc/self/attr/apparmor/current') || read('/proc/self/attr/current');
  if (/gvisor|4\.4\.0 #1 SMP Sun Jan 10 15:06:54 PST 2016/i.test(read('/proc/version')))
    return 'This is gVisor, which lacks namespaces that the sandbox needs. Use the runc or Kata runtime, or a virtual machine.';
  if (major * 100 + minor < 511)
    return `Linux ${major}.${minor} cannot mount an overlay in a user namespace. Use Linux 5.11 or later.`;
  if (signs.missingPrograms.length > 0)
    return `The system lacks ${signs.missingPrograms.join(', ')}. Install util-linux, mount and coreutils.`;
  const sysctl = sysctlRemedy(signs);
  if (sysctl) return sysctl;

  const options = [
    !signs.makesNamespaces && /^Seccomp:\s+2/m.test(read('/proc/self/status')) && 'seccomp',
    /^(docker-default|containers-default|cri-containerd|crio-default)/.test(profile) && 'apparmor',
    signs.isProcMasked && 'systempaths',
  ].filter((name) => name !== false);
  if (options.length > 0) return containerRemedy(options);
  if (read('/proc/sys/kernel/apparmor_restrict_unprivileged_userns') === '1') {
    const confinement = read('/etc/apparmor.d/bwrap-userns-restrict')
      ? "AppArmor's bwrap-userns-restrict denies capabilities to bubblewrap's children"
      : 'AppArmor restricts user namespaces';
    return `${confinement}. Give trvs a copy of bubblewrap with its own profile: sudo install /usr/bin/bwrap /usr/local/bin/ && sudo cp ${shippedPath('deploy/apparmor/trvs-bwrap')} /etc/apparmor.d/ && sudo apparmor_parser -r /etc/apparmor.d/trvs-bwrap.`;
  }
  return `It needs user, mount and network namespaces, and an overlay mount of the cache's folder. ${MANUAL}`;
}

function containerRemedy(options: string[]): string {
  const each = (words: Record<string, string>, separator: string): string =>
    options.map((name) => words[name] ?? `--security-opt ${name}=unconfined`).join(separator);
  const causes = {
    seccomp: 'filters out calls that the sandbox needs',
    apparmor: 'forbids mounts',
    systempaths: 'masks parts of /proc',
  };
  const kubernetes = {
    seccomp: 'seccompProfile: {type: Unconfined}',
    apparmor: 'appArmorProfile: {type: Unconfined}',
    systempaths: 'procMount: Unmasked',
  };
  return `This container ${each(causes, ' and ')}. With Docker, add ${each({}, ' ')}; with Podman, ${each({ systempaths: '--security-opt unmask=ALL' }, ' ')}; in Kubernetes, ${each(kubernetes, ', ')}. It needs no added capability. ${MANUAL}`;
}
