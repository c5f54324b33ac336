/** A reporter is the one way to add a setup file from outside. Naming one would hide those configured. */
function addReporter() {
  const index = process.argv.findIndex((word) => /^--reporter(?:=|$)/.test(word));
  if (index !== -1) process.argv.splice(index, 0, `--reporter=${__dirname}/vitest-reporter.mjs`);
}

module.exports = { addReporter };
