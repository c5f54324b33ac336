import { expect, test } from 'vitest';
import { remedyFor } from '../../src/execution/bubblewrap/remedies.js';

const RESTRICTED = { '/proc/sys/kernel/apparmor_restrict_unprivileged_userns': '1' };
const FILTERED = { '/proc/self/status': 'Seccomp:\t2' };

test.each([
  ['gVisor', { '/proc/version': 'Linux version 4.4.0 #1 SMP Sun Jan 10 15:06:54 PST 2016' }, {}, /gVisor/],
  ['an old kernel', { '/proc/sys/kernel/osrelease': '5.4.0' }, {}, /Linux 5\.4 .*5\.11/],
  ['a bare image', {}, { missingPrograms: ['mount'] }, /lacks mount/],
  [
    'no namespaces',
    { '/proc/sys/user/max_user_namespaces': '0' },
    {},
    /max_user_namespaces=15000.*sysctl\.d/,
  ],
  ['Ubuntu 24.04', RESTRICTED, {}, /^AppArmor restricts.*trvs-bwrap/],
  [
    'Ubuntu 25.04',
    { ...RESTRICTED, '/etc/apparmor.d/bwrap-userns-restrict': 'x' },
    {},
    /children.*trvs-bwrap/,
  ],
  [
    'a masked /proc',
    FILTERED,
    { isProcMasked: true },
    /add --security-opt systempaths=unconfined;.*procMount/,
  ],
  [
    "Docker's defaults",
    { ...FILTERED, ...RESTRICTED, '/proc/self/attr/current': 'docker-default (enforce)' },
    { isProcMasked: true, makesNamespaces: false },
    /seccomp=unconfined.*apparmor=unconfined.*systempaths=unconfined/,
  ],
])('%s has its own remedy', (_, files, signs, remedy) => {
  const all = { '/proc/sys/kernel/osrelease': '6.8.0', ...files };
  const sound = { missingPrograms: [], makesNamespaces: true, isProcMasked: false };
  expect(remedyFor({ read: (file) => all[file] ?? '', ...sound, ...signs })).toMatch(remedy);
});
