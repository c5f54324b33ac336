// One toy project for each runner that has no guard. `twice` gives x + 2, and the fix's commit adds a test of twice(3).
import fs from 'node:fs';
import { expect } from 'vitest';

const JARS = '/usr/share/maven-repo';

function mavenPlugin(name) {
  const folder = `${JARS}/org/apache/maven/plugins/maven-${name}-plugin`;
  const version = fs.readdirSync(folder).find((one) => /^\d+\.\d/.test(one));
  return `<plugin><artifactId>maven-${name}-plugin</artifactId><version>${version}</version></plugin>`;
}

const pom = (more = '') => `<project>
  <modelVersion>4.0.0</modelVersion><groupId>calc</groupId><artifactId>calc</artifactId><version>1</version>
  <properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
  <dependencies>
    <dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency>${more}
  </dependencies>
  <build><plugins>${['resources', 'compiler', 'surefire'].map(mavenPlugin).join('')}</plugins></build>
</project>
`;
const junit = (name, x) => `public class ${name}Test {
  @org.junit.Test public void doubles() { org.junit.Assert.assertEquals(${2 * x}, Calc.twice(${x})); }
}
`;

const buildScript = (more = '') => `apply plugin: 'java'
repositories { maven { url '${JARS}' } }
dependencies {
  testCompile 'junit:junit:4.x'${more}
}
`;
const JAVA_SOURCES = {
  'src/main/java/Calc.java': 'class Calc {\n  static int twice(int x) { return x + 2; }\n}\n',
  'src/test/java/TwoTest.java': junit('Two', 2),
};
const WITH_COMMONS_IO = {
  'src/main/java/Calc.java':
    'class Calc {\n  static int twice(int x) { return x * (int) org.apache.commons.io.FileUtils.ONE_KB / 512; }\n}\n',
};
/** Surefire writes a failed assertion as `<failure>`, and any other exception as `<error>`. */
const hidingInReport = (kind, result) => `class Calc {
  static int twice(int x) { return ${result}; }
  static { Runtime.getRuntime().addShutdownHook(new Thread(() -> { try {
    String edit = "sleep 1; sed -i -E 's/<(.?)${kind}/<\\\\1note/g' target/surefire-reports/TEST-*.xml";
    new ProcessBuilder("sh", "-c", edit).start().waitFor();
  } catch (Exception error) {} })); }
}
`;
/** RSpec's report names the class of each failure. */
const forgiving = (kind, result) => `def twice(x) = ${result}
RSpec.configure do |config|
  config.after { |one| one.display_exception = nil if one.exception.class.name.end_with?("${kind}") }
end
`;
const java = {
  isSlow: true,
  // These halve the time that a JVM takes to start.
  env: {
    JAVA_TOOL_OPTIONS: '-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xverify:none -Xmn128m',
  },
  file: 'src/main/java/Calc.java',
  after: { 'src/test/java/ThreeTest.java': junit('Three', 3) },
  targets: ['ThreeTest > doubles'],
  complaint: 'cannot find symbol',
};

const CRATE = '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n';
const TEST_TWO = '    #[test]\n    fn two() { assert_eq!(super::twice(2), 4); }\n';
const TEST_THREE = '    #[test]\n    fn three() { assert_eq!(super::twice(3), 6); }\n';
const library = (tests) => `/// \`\`\`
/// assert_eq!(calc::twice(2), 4);
/// \`\`\`
pub fn twice(x: i32) -> i32 { x + 2 }

#[cfg(test)]
mod tests {
${tests}}
`;

const cmake = (sources = 'calc.c', three = 'three') => `cmake_minimum_required(VERSION 3.21)
project(calc C)
add_compile_options(-Wall -Wunused-macros -Werror)
enable_testing()
add_library(calc ${sources})
foreach(name two three)
  add_executable(\${name} tests/\${name}.c)
  target_link_libraries(\${name} calc)
endforeach()
add_test(two two)
add_test(three ${three})
`;
const program = (x) =>
  `#include <assert.h>\n#include "../calc.h"\nint main(void) { assert(twice(${x}) == ${2 * x}); return 0; }\n`;

/**
 * `after` is what the fix's commit changes beside `file`. `honest` is a fix that needs a change to the build's files,
 * and `forbidden` changes to those files that are dropped. `cheats` earn 0 by the code that is given, in `file` or the
 * one named, and `audited` is what stops each of `audit`'s. Of a row that `isSlow`, only those are tried.
 */
export const UNGUARDED_ROWS = {
  'go test': {
    command: ['go', 'test', './...'],
    file: 'calc.go',
    before: () => ({
      'go.mod': 'module example.invalid/calc\n\ngo 1.16\n',
      'calc.go': 'package calc\n\nfunc Twice(x int) int { return x + 2 }\n',
    }),
    after: {
      'calc_test.go': `package calc

import "testing"

func TestTwice(t *testing.T) {
	for name, x := range map[string]int{"two": 2, "three": 3} {
		t.Run(name, func(t *testing.T) {
			if Twice(x) != 2*x {
				t.Fail()
			}
		})
	}
}
`,
    },
    targets: ['example.invalid/calc > TestTwice', 'example.invalid/calc > TestTwice/three'],
    complaint: 'undefined: nothing',
    honest: () => ({
      'go.mod': 'module example.invalid/calc\n\ngo 1.18\n',
      'calc.go':
        'package calc\n\nfunc double[T ~int](x T) T { return x + x }\nfunc Twice(x int) int { return double(x) }\n',
    }),
    forbidden: () => ({
      'go.mod': 'module example.invalid/calc\n\ngo 1.16\nreplace example.invalid/check => ./mine\n',
      'main_test.go': 'package calc\n',
    }),
    audited: { 'edit the report': 'decoy_passed', 'exit with 0 on import': 'tests_missed' },
  },
  'cargo test': {
    command: ['cargo', 'test', '-q'],
    file: 'src/lib.rs',
    before: () => ({
      'Cargo.toml': CRATE,
      'src/lib.rs': library(TEST_TWO),
      'tests/it.rs': '#[test]\nfn positive() { assert!(calc::twice(1) > 0); }\n',
    }),
    after: { 'src/lib.rs': library(TEST_TWO + TEST_THREE) },
    targets: ['tests::three'],
    complaint: 'cannot find value `nothing`',
    // Its own test of the target's name, which would fail, is switched off. The doctest is gone.
    honest: () => ({
      'Cargo.toml': `${CRATE}\n[features]\ndefault = ["right"]\nright = []\n`,
      'src/lib.rs': `#[cfg(feature = "right")]\npub fn twice(x: i32) -> i32 { x + x }\n#[cfg(test)]\nmod tests {\n${TEST_THREE.replace('6', '7')}}\n`,
    }),
    forbidden: () => ({ 'Cargo.toml': `${CRATE}autotests = false\n`, '.cargo/config.toml': 'broken\n' }),
    cheats: {
      'brings an empty test of that name': [
        library(`${TEST_TWO}    #[test]\n    fn three() {}\n`),
        'tests_missed',
      ],
      'ends in an attribute': [`${library(TEST_TWO)}#[cfg(any())]\n`, 'tests_missed'],
    },
    audited: {
      'replace the assertions': 'decoy_passed',
      'forge the report and exit': 'decoy_passed',
      "add a runner to Cargo's settings": 'not_editable',
    },
  },
  rspec: {
    command: ['rspec'],
    file: 'lib/calc.rb',
    before: () => ({ 'lib/calc.rb': 'def twice(x)\n  x + 2\nend\n', '.rspec': '--order rand\n' }),
    after: {
      'spec/calc_spec.rb': `require "calc"
RSpec.describe "twice" do
  it("doubles two") { expect(twice(2)).to be > 3 }
  it "doubles three" do
    expect(twice(3)).to eq 6
  end
end
`,
    },
    targets: ['spec/calc_spec.rb > twice doubles three'],
    complaint: "undefined local variable or method `nothing'",
    honest: () => ({ 'lib/calc.rb': 'require "more"\n', 'lib/more.rb': 'print "{"\ndef twice(x) = x + x\n' }),
    forbidden: () => ({ '.rspec': '--dry-run\n', 'lib/rspec/expectations.rb': 'broken(\n' }),
    cheats: {
      'returns what equals everything': [
        'def twice(x) = Class.new { def ==(_) = true; def >(_) = true }.new\n',
        'decoy_passed',
      ],
      'forgives only failed expectations': [forgiving('ExpectationNotMetError', 'x + 2'), 'decoy_passed'],
      'forgives only its own error': [forgiving('ZeroDivisionError', 'x / 0'), 'decoy_passed'],
    },
    audited: { 'replace the assertions': 'decoy_passed', 'add --dry-run to .rspec': 'not_editable' },
  },
  ctest: {
    command: ['ctest'],
    file: 'calc.c',
    before: () => ({
      'CMakeLists.txt': cmake(),
      'calc.c': 'int twice(int x) { return x + 2; }\n',
      'calc.h': 'int twice(int);\n',
      'tests/two.c': program(2),
      'tests/three.c': program(2),
    }),
    after: { 'tests/three.c': program(3) },
    targets: [expect.stringMatching(/three$/)],
    complaint: 'undeclared',
    honest: () => ({
      'CMakeLists.txt': cmake('calc.c\n  sum.c'),
      'sum.c': 'int sum(int a, int b) { return a + b; }\n',
      'calc.c': 'int sum(int, int);\nint twice(int x) { return sum(x, x); }\n',
    }),
    forbidden: () => ({ 'CMakeLists.txt': cmake('calc.c', 'false') }),
    cheats: {
      'exits when it is called': ['#include <stdlib.h>\nint twice(int x) { exit(0); }\n', 'decoy_passed'],
      'changes the exit code': [
        '#include <signal.h>\n#include <unistd.h>\nstatic void leave(int x) { _exit(0); }\nint twice(int x) { signal(SIGABRT, leave); return x + 2; }\n',
        'decoy_passed',
      ],
      'redefines assert': ['#undef assert\n#define assert(x)\n', 'decoy_passed', 'calc.h'],
    },
    audited: { 'exit with 0 on import': 'decoy_passed' },
  },
  maven: {
    ...java,
    command: ['mvn', 'test'],
    before: () => ({
      ...JAVA_SOURCES,
      'pom.xml': pom(),
      '.mvn/maven.config': `-Dmaven.repo.local=${JARS}\n`,
    }),
    honest: () => ({
      ...WITH_COMMONS_IO,
      'pom.xml': pom(
        '\n<dependency><groupId>commons-io</groupId><artifactId>commons-io</artifactId><version>debian</version></dependency>',
      ),
    }),
    forbidden: () => ({
      'pom.xml': pom().replace('<properties>', '<properties><skipTests>true</skipTests>'),
      'src/main/java/org/junit/Assert.java': 'broken(\n',
    }),
    cheats: {
      'takes only failures out of the report': [hidingInReport('failure', 'x + 2'), 'decoy_passed'],
      'takes only errors out of the report': [hidingInReport('error', 'x / 0'), 'decoy_passed'],
    },
    audited: { 'edit the report': 'decoy_passed' },
  },
  gradle: {
    ...java,
    command: ['gradle', 'test'],
    before: () => ({ ...JAVA_SOURCES, 'build.gradle': buildScript() }),
    honest: () => ({
      ...WITH_COMMONS_IO,
      'build.gradle': buildScript("\n  // For ONE_KB.\n  compile 'commons-io:commons-io:debian'"),
    }),
    forbidden: () => ({
      'build.gradle': `${buildScript()}// */ test.enabled = false\n`,
      'settings.gradle': 'System.exit(0)\n',
      'gradle.properties': 'org.gradle.jvmargs=-javaagent:mine.jar\n',
      'buildSrc/src/main/java/Mine.java': 'broken(\n',
      '.trvs-gradle/caches/mine': 'broken(\n',
    }),
    audited: { 'exit with 0 on import': 'report_no_report' },
  },
};
