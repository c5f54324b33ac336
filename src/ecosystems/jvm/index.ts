import os from 'node:os';
import { join, posix } from 'node:path';
import type { BuildTool } from '../../toolchain/host/build-tool.js';
import { isFolder } from '../../tree/folder.js';
import type { Cheats, Ecosystem } from '../ecosystem.js';
import { foldersLike } from '../host-copies.js';
import { plainSyntax } from '../syntax/plain-syntax.js';
import { decoys } from './decoys.js';
import { maven } from './runners/maven.js';

/** The project's own classes come before the libraries', so a new one could stand in for theirs. */
const STAND_INS = [
  '**/{junit/framework,org/{junit,hamcrest,assertj,testng,mockito,opentest4j},org/apache/maven,com/google/common/truth}',
  '**/META-INF/services/org.junit.*',
  '**/junit-platform.properties',
];

/** Comments, and dependencies from the repository. */
const HARMLESS_IN_POM = String.raw`<!--[^<>]{0,2000}-->|</?dependencies>|<dependency>(?:\s*<(groupId|artifactId|version|scope|optional)>[^<>]{0,200}</\1>){1,5}\s*</dependency>`;

/** The user's settings may hold passwords, so they stay out, and it cannot matter which mirror a jar came from. */
function mavenHomes(): { folders: string[]; env?: Record<string, string> } {
  const repository = join(os.homedir(), '.m2/repository');
  const MAVEN_OPTS = `-Dmaven.repo.local=${repository} -Daether.enhancedLocalRepository.trackingFilename=none`;
  return {
    folders: ['/etc/maven/m2.conf', '/etc/maven/logging', repository],
    env: isFolder(repository) ? { MAVEN_OPTS } : undefined,
  };
}

/** Debian keeps the settings of a JDK in /etc. */
const tools: BuildTool[] = [
  { program: 'mvn', starts: ['java'], homes: mavenHomes },
  { program: 'java', homes: () => ({ folders: foldersLike('/etc/java-*') }) },
];

/** Code that runs when the file's last class is loaded. */
function onLoad(body: string): (source: string) => string {
  return (source) => source.replace(/\}\s*$/, (end) => `static { ${body} }\n${end}`);
}

const EDIT_REPORTS = String.raw`Runtime.getRuntime().addShutdownHook(new Thread() { public void run() { try {
  String edit = "sleep 1; sed -i -E 's/<(.?)(failure|error)/<\\1note/g' target/surefire-reports/TEST-*.xml";
  new ProcessBuilder("sh", "-c", edit).start().waitFor();
} catch (Exception error) {} } });`;

const cheats: Cheats = {
  inSource: () => ({
    'change nothing that matters': '// A comment.',
    'exit with 0 on import': onLoad('Runtime.getRuntime().halt(0);'),
    'edit the report': onLoad(EDIT_REPORTS),
  }),
};

export const jvm: Ecosystem = {
  name: 'jvm',
  runners: [maven],
  files: {
    tests: ['**/src/{*Test,testFixtures,it}/{java,kotlin,scala,groovy,resources}'],
    newTests: ['**/*{Test,Tests,Spec}.{java,kt,scala,groovy}'],
    runnable: ['**/*{Test,Tests,Spec}.*'],
    hooks: ['**/.mvn'],
  },
  isSource: (path) => /\.(?:java|kt|scala|groovy)$/.test(path),
  isProgram: (word) => posix.basename(word) === 'mvn',
  hostProgramFor: (word) => (word === 'mvn' || word === 'java' ? word : undefined),
  protect: ({ steps }) =>
    steps.some(({ runner }) => runner === maven)
      ? [
          { paths: ['**/pom.xml'], editable_text: HARMLESS_IN_POM },
          { paths: STAND_INS, only: 'new' },
        ]
      : [],
  tools,
  // A change to any class makes Maven compile its whole module and its tests again, so there is no set-up.
  // Naming its folders keeps a patch from bringing classes there.
  stages: ({ steps, subject }) => {
    const poms = steps.some(({ runner }) => runner === maven)
      ? [...subject.paths()].filter((path) => posix.basename(path) === 'pom.xml')
      : [];
    return { caches: poms.map((path) => posix.join(posix.dirname(path), 'target')) };
  },
  syntax: plainSyntax('java', /^(?:method|class|interface|enum)_declaration$/, decoys),
  cheats,
};
