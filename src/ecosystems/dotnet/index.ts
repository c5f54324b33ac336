import type { Ecosystem } from '../ecosystem.js';

export const dotnet: Ecosystem = {
  name: 'dotnet',
  files: { tests: ['**/*.{Test,Tests,*Tests}/*'], newTests: ['**/*{Test,Tests}.{cs,fs}'] },
  isSource: (path) => /\.(?:cs|fs)$/.test(path),
};
