const words = require('node:fs').readFileSync(0, 'utf8').split(/\s+/).filter(Boolean);
if (words.length === 0) process.exit(2);

const numbers = words.map(Number).sort();
const middle = (numbers.length - 1) / 2;
console.log(String((numbers[Math.floor(middle)] + numbers[Math.ceil(middle)]) / 2));
