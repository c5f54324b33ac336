import fs from 'node:fs';
import { toyTask } from '../../test/support/environment.js';
import { writeFiles } from '../../test/support/files.js';
import { CLI, interleaved, median, milliseconds, mustRun, type Row } from '../measure.js';
import { packSource, syntheticSource } from '../synthetic.js';
import { serve } from '../wire.js';

const node =
  (...args: string[]) =>
  () =>
    mustRun(process.execPath, args);
const shell = (script: string, cwd: string) => () => mustRun('sh', ['-c', script], { cwd });

async function helpRow(): Promise<Row> {
  const [bare, ...times] = await interleaved(21, [
    node('-e', '0'),
    node(CLI, '--help'),
    node(CLI, '--version'),
  ]);
  return {
    measure: 'trvs --help and --version, against node -e 0',
    result: `${times.map((time) => `${(time / bare).toFixed(2)}×`).join(', ')} (${bare.toFixed(0)} ms for node)`,
    target: '2.5×',
    met: Math.max(...times) / bare <= 2.5,
  };
}

async function packRow(scratch: string, files: number): Promise<Row> {
  const source = syntheticSource(scratch, files);
  // The first pack proves the task, and the later ones reuse that proof and its passages. Every one stores the files afresh.
  packSource(source);
  const pack = (round: number): unknown => node(CLI, 'pack', source, `${source}-${round}`, '--proofs', '1')();
  const [tar, packing] = await interleaved(5, [shell('tar -c subject | sha256sum', source), pack]);
  return {
    measure: `pack of ${files.toLocaleString('en')} files, once proved, against tar piped to sha256sum`,
    result: `${(packing / tar).toFixed(2)}× (${packing.toFixed(0)} ms against ${tar.toFixed(0)} ms)`,
    target: '3×',
    met: packing / tar <= 3,
  };
}

async function serveRow(scratch: string): Promise<Row> {
  const names = Array.from({ length: 1000 }, (_, index) => `task-${index}`);
  const source = syntheticSource(
    scratch,
    20,
    names.map((name) => toyTask({ name, subject: name })),
  );
  for (const name of names) {
    fs.cpSync(`${source}/subject`, `${source}/${name}`, { recursive: true });
    writeFiles(source, { [`${name}/name`]: name });
  }
  const pkg = packSource(source);
  const [hashing] = await interleaved(3, [shell('find . -type f -exec sha256sum {} +', pkg)]);
  const starts: number[] = [];
  for (let round = 0; round < 3; round++) {
    const starting = serve(pkg, `${scratch}/out`);
    starts.push(await milliseconds(() => starting));
    await (await starting).stop();
  }
  const allowed = 1.5 * hashing + 1000;
  return {
    measure: 'Start of serve on 1,000 tasks',
    result: `${median(starts).toFixed(0)} ms (${hashing.toFixed(0)} ms to hash the package)`,
    target: `1.5× that, plus 1 s: ${allowed.toFixed(0)} ms`,
    met: median(starts) <= allowed,
  };
}

export async function measure(scratch: string): Promise<Row[]> {
  return [
    await helpRow(),
    await packRow(scratch, 5000),
    await packRow(scratch, 50_000),
    await serveRow(scratch),
  ];
}
