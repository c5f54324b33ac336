import type { Ecosystem } from '../ecosystem.js';

export const go: Ecosystem = {
  name: 'go',
  files: { tests: ['**/*_test.go'] },
  isSource: (path) => /\.go$/.test(path),
};
