const BAR_WIDTH = 24;
const REDRAW_MS = { terminal: 100, plain: 5000 };

function clock(seconds: number): string {
  const whole = Math.ceil(seconds);
  if (whole < 60) return `${whole} s`;
  return whole < 3600
    ? `${Math.floor(whole / 60)} min ${whole % 60} s`
    : `${Math.floor(whole / 3600)} h ${Math.floor((whole % 3600) / 60)} min`;
}

/** Shows progress and the time left on stderr: a bar on a terminal, and now and then a plain line elsewhere. */
export function showProgress(label: string): (done: number, total: number) => void {
  const isTerminal = process.stderr.isTTY;
  // Work that an earlier run did says nothing of the pace, so the estimate starts at the first report.
  let first: { at: number; done: number } | undefined;
  let shownAt = Number.NEGATIVE_INFINITY;
  return (done, total) => {
    const now = performance.now();
    first ??= { at: now, done };
    if (done < total && now - shownAt < REDRAW_MS[isTerminal ? 'terminal' : 'plain']) return;
    shownAt = now;
    const secondsEach = (now - first.at) / 1000 / (done - first.done);
    const left = done > first.done && done < total ? `, ${clock(secondsEach * (total - done))} left` : '';
    const bar = '█'.repeat(Math.round((BAR_WIDTH * done) / (total || 1))).padEnd(BAR_WIDTH, '░');
    if (!isTerminal) process.stderr.write(`${label} ${done}/${total}${left}\n`);
    else process.stderr.write(`\r\x1b[K${done < total ? `${label} ${bar} ${done}/${total}${left}` : ''}`);
  };
}
