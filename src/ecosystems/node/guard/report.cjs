const { sawFailure } = require('./canary.cjs');

/**
 * Keeps stdout for the report, if the task reads one there, and returns the function that writes to it.
 * What the tests print goes to stderr from then on. Only the outermost runner gets it.
 */
function claimStdout() {
  if (process.env.TRVS_GUARD_REPORT !== 'tap') return undefined;
  delete process.env.TRVS_GUARD_REPORT;
  const { stdout, stderr } = process;
  const write = stdout.write.bind(stdout);
  stdout.write = stderr.write.bind(stderr);
  write('\n');
  return write;
}

/** TAP for `{name, outcome}` results. */
function toTap(results) {
  if (results.some(({ outcome }) => outcome === 'fail')) sawFailure();
  const lines = results.map(({ name, outcome }, index) => {
    const title = name.replace(/[\\#]/g, '\\$&').replace(/\s+/g, ' ').replace(/\{$/, '{.');
    return `${outcome === 'fail' ? 'not ok' : 'ok'} ${index + 1} - ${title}${outcome === 'skip' ? ' # SKIP' : ''}\n`;
  });
  return `\nTAP version 13\n${lines.join('')}1..${results.length}\n`;
}

module.exports = { claimStdout, toTap };
