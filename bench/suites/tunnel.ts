import { CLI, interleaved, mustRun, type Row } from '../measure.js';

const ROUNDS = 3;
const TARGET_SECONDS = 15;

/** The whole flight card against trvs's own client. A failed row makes the command, and so the suite, fail. */
export async function measure(scratch: string): Promise<Row[]> {
  const env = { ...process.env, XDG_STATE_HOME: scratch };
  let passed = 0;
  const runCard = () => {
    passed = JSON.parse(mustRun(process.execPath, [CLI, 'tunnel', 'run', '--json'], { env })).passed;
  };
  const [seconds] = (await interleaved(ROUNDS, [runCard])).map((milliseconds) => milliseconds / 1000);
  return [
    {
      measure: '`trvs tunnel run`, the whole card',
      result: `${seconds.toFixed(1)} s, ${passed} rows passed`,
      target: `under ${TARGET_SECONDS} s on two cores`,
      met: seconds < TARGET_SECONDS,
    },
  ];
}
