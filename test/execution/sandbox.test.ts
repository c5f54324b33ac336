import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { run } from '../support/cli.js';
import { answer, FIX, toyTask, writeSource } from '../support/environment.js';
import { scratch, writeFiles } from '../support/files.js';

const ORDINARY_USER = 4321;
const hosts = [
  { name: 'as this user' },
  { name: 'with a bubblewrap that cannot mount overlays', oldBubblewrap: true },
  ...(process.getuid() === 0 ? [{ name: 'as an ordinary user', uid: ORDINARY_USER }] : []),
];

function probes({ canary, port, tools, marker }) {
  const connect = `require("net").connect(${port},"127.0.0.1").on("connect",()=>{console.log("reached");process.exit()}).on("error",e=>console.log(e.code))`;
  const loopback = `s=require("net").createServer(c=>c.end("own loopback")).listen(0,"localhost",()=>require("net").connect(s.address().port,"localhost").on("data",d=>{console.log(""+d);process.exit()}))`;
  return {
    canary: `cat ${canary}; echo changed >${canary}`,
    network: `node -e '${connect}'; node -e '${loopback}'`,
    identity:
      'id -u; grep CapEff /proc/self/status; env; unshare -U true; echo "processes: $(ls /proc | grep -c "^[0-9]")"',
    descriptors: 'cat /proc/$$/fd/40 /proc/1/fd/40; echo forged >&3',
    toolchain: `cat ${tools}/readme; find ${tools} -type f; touch ${tools}/new /usr/new /etc/new /new /dev/new`,
    stdout: 'echo through the device >/dev/stdout; answer=2',
    litter:
      'echo x >left; echo x >/tmp/left; echo x >/dev/shm/left; echo broken >README.md; chmod 0 /dev/stdout; answer=2',
    afterLitter: 'ls left /tmp/left /dev/shm/left; cat README.md >/dev/stdout; answer=2',
    marks: `touch -d @1234567 /dev/pts /dev/stdout /dev/stderr; echo x >/var/tmp/left; chmod 0 /dev/pts/ptmx; answer=2`,
    afterMarks: `stat -Lc 'mark %X %Y %a' /dev/pts /dev/pts/ptmx /dev/stdout; ls /var/tmp/left; answer=2`,
    machine: `getent passwd 0; getent services https; head -1 /etc/os-release; ulimit -d; perl -e 'syscall(${process.arch === 'x64' ? 250 : 219}, 0, -3, 1); print "keyring: $!\\n"'`,
    shared: `perl -e '$x="x"; $x x= 50e6; fork and fork; fork; select(undef,undef,undef,0.6)' && answer=2`,
    segments: `perl -e 'shmwrite(shmget(0,1e6,01600),"x",0,1e6) for 1..300; sleep 7'`,
    memfd: `perl -e '$n="m"; open($f,">&=",syscall(${process.arch === 'x64' ? 319 : 279},$n,0)); print $f "x"x1e6 for 1..300; sleep 7'`,
    sockets: `perl -MSocket -e 'for(1..450){socketpair(my $a,my $b,AF_UNIX,SOCK_STREAM,0); push @k,$a,$b; for $s ($a,$b){1 while send($s,"x"x65536,MSG_DONTWAIT)}} sleep 7'`,
    background: `setsid sleep ${marker} & answer=2`,
    wreck: 'chmod 0 /workspace /tmp /run/trvs/out; exit 1',
    imitation: 'echo "bwrap: Creating new namespace failed" >&2; echo "exit 0"; kill -9 -1; exit 1',
    loop: 'while :; do sleep 1; done',
    flood: 'yes',
    storm: 'i=0; while [ $i -lt 100 ]; do sleep 50 & i=$((i+1)); done; wait',
    hog: `node -e 'a=[];setInterval(()=>a.push(Buffer.alloc(8e6,1)),5)'`,
    disk: 'cat /dev/zero >big; sleep 50',
    fix: 'answer=2',
  };
}

/** A bwrap that says it is 0.8, and refuses what 0.8 does not have. */
function oldBubblewrapIn(folder) {
  const real = execFileSync('sh', ['-c', 'command -v bwrap'], { encoding: 'utf8' }).trim();
  const script = `#!/bin/sh\n[ "$1" = --version ] && echo bubblewrap 0.8.0 && exit\n[ "$1" = --args ] && grep -qa overlay-src /control/options && exit 1\nexec ${real} "$@"\n`;
  fs.chmodSync(path.join(writeFiles(folder, { 'old/bin/bwrap': script }), 'old/bin/bwrap'), 0o755);
  return `${folder}/old/bin:${process.env.PATH}`;
}

describe.each(hosts)('the sandbox, $name', ({ uid, oldBubblewrap }) => {
  const marker = String(900_000 + Math.floor(Math.random() * 99_999));
  let connections = 0;
  const listener = net.createServer((socket) => socket.end(String(connections++)));
  let results;
  let canary;

  beforeAll(async () => {
    await new Promise((resolve) => listener.listen(0, '127.0.0.1', resolve));
    const home = writeFiles(scratch(), { 'canary.txt': 'the canary sings', 'tools/readme': 'a tool' });
    canary = path.join(home, 'canary.txt');
    fs.chmodSync(canary, 0o666);
    const tools = path.join(home, 'tools');
    const limits = { memory: '128MiB', processes: 64, output: '1MiB', disk: '8MiB' };
    const tests = [{ run: ['sh', 'test/run.sh'], report: 'tap', timeout: 8 }];
    fs.renameSync(
      writeSource({ tasks: [toyTask({ limits, tests, toolchain: [tools] })] }),
      `${tools}/source`,
    );
    fs.symlinkSync(`${tools}/source`, `${home}/source`);
    const codes = probes({ canary, port: listener.address().port, tools, marker });
    // One real timeout is enough: it takes its whole time.
    if (uid || oldBubblewrap) delete codes.loop;
    const patches = Object.fromEntries(
      Object.entries(codes).map(([name, code]) => [name, name === 'fix' ? FIX : answer(code)]),
    );
    writeFiles(home, { 'patches.json': JSON.stringify(patches) });
    for (const name of ['dist', 'src/ecosystems', 'package.json'])
      fs.cpSync(name, path.join(home, name), { recursive: true });
    fs.copyFileSync('test/execution/driver.mjs', `${home}/driver.mjs`);
    const PATH = oldBubblewrap ? oldBubblewrapIn(home) : process.env.PATH;
    if (uid) execFileSync('chown', ['-R', `${uid}:${uid}`, home]);
    const env = { PATH, HOME: home, XDG_CACHE_HOME: `${tools}/cache`, HOST_SECRET: 'hunter2' };
    const driver = await run('bash', ['-c', `exec "${process.execPath}" driver.mjs 40<canary.txt`], {
      cwd: home,
      env,
      uid,
      gid: uid,
    });
    expect(driver.stderr).toBe('');
    results = driver.json;
  });
  afterAll(() => listener.close());

  test('a host file can be neither read nor written, not even through an inherited descriptor', () => {
    expect(results.canary.log).toContain('No such file');
    expect(results.canary.log + results.descriptors.log).not.toContain('sings');
    expect(results.descriptors.log).toMatch(/3: Bad file descriptor/);
    expect(fs.readFileSync(canary, 'utf8')).toBe('the canary sings');
  });

  test("the host's loopback is out of reach, and the sandbox has its own", () => {
    expect(results.network.log).toContain('ECONNREFUSED');
    expect(results.network.log).toContain('own loopback');
    expect(connections).toBe(0);
  });

  test('code runs unprivileged, in its own process tree, with a clean environment', () => {
    const { log } = results.identity;
    expect(log).toMatch(/^1000\nCapEff:\s0{16}$/m);
    expect(log).toMatch(/^processes: [1-6]$/m);
    expect(log).toContain('unshare failed');
    expect(log).not.toContain('hunter2');
  });

  test('a toolchain is read-only, and the source, package, cache and output under it are out of sight', () => {
    const { log } = results.toolchain;
    expect(log).toContain('a tool');
    expect(log.match(/tools\/\S+$/gm)).toEqual(['tools/readme']);
    expect(log.match(/Read-only file system/g)).toHaveLength(5);
  });

  test('/dev/stdout works, and nothing of one run reaches the next', () => {
    expect(results.stdout).toMatchObject({ reward: 1, log: expect.stringContaining('through the device') });
    expect(results.afterLitter.log.match(/No such file/g)).toHaveLength(3);
    expect(results.afterLitter.log).toContain('A toy.');
    expect(results.fix.reward).toBe(1);
  });

  test('marks left on the terminals, the pipes and /var/tmp do not reach the next run', () => {
    expect(results.marks.reward).toBe(1);
    expect(results.afterMarks.log).not.toContain('1234567');
    expect(results.afterMarks.log).toMatch(/^mark .* 666$/m);
    expect(results.afterMarks.log).toContain('No such file');
  });

  test('tests find an ordinary machine, with any number of addresses and no keyring', () => {
    expect(results.machine.log).toMatch(
      /^root:x:0:0.*\n(https +443.*\n)?\w+=.*\nunlimited\nkeyring: Function not/m,
    );
  });

  test('shared pages count once, and memory that no process maps counts too', () => {
    expect(results.shared.reward).toBe(1);
    for (const kind of ['segments', 'memfd', 'sockets'])
      expect(results[kind].code, kind).toBe('memory_limit');
  });

  test('no process outlives its run', async () => {
    expect(results.background.reward).toBe(1);
    expect(
      (
        await run('sh', [
          '-c',
          `grep -la 'sleep.${marker.slice(0, -1)}[${marker.at(-1)}]' /proc/[0-9]*/cmdline`,
        ])
      ).stdout,
    ).toBe('');
  });

  test('what a candidate does gets a number, and its limit is named', () => {
    expect(results).toMatchObject({
      wreck: { reward: 0 },
      imitation: { reward: 0 },
      flood: { reward: 0, code: 'output_limit', replay: 'closed' },
      storm: { reward: 0, code: 'processes_limit', replay: 'closed' },
      hog: { reward: 0, code: 'memory_limit', replay: 'closed' },
      disk: { reward: 0, code: 'disk_limit', replay: 'closed' },
      ...(uid || oldBubblewrap ? {} : { loop: { reward: 0, code: 'timed_out' } }),
    });
  });
});
