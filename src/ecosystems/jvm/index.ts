import type { Ecosystem } from '../ecosystem.js';

export const jvm: Ecosystem = {
  name: 'jvm',
  files: {
    tests: ['**/src/{*Test,testFixtures,it}/{java,kotlin,scala,groovy,resources}'],
    newTests: ['**/*{Test,Tests,Spec}.{java,kt,scala,groovy}'],
    runnable: ['**/*{Test,Tests,Spec}.*'],
  },
  isSource: (path) => /\.(?:java|kt|scala|groovy)$/.test(path),
};
