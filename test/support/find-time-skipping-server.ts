import { createHash } from 'node:crypto';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import {
  findOnPath,
  findProgram,
  fromSdkDownload,
  installOnce,
  isCached,
} from '../../src/app/local/programs.js';
import type { OnProgress } from '../../src/app/local/progress.js';
import { run } from '../../src/app/local/run.js';

const VERSION = '1.38.0';
const LAUNCHER = join(import.meta.dirname, 'LoopbackTestServer.java');

const POM = `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>holdfast</groupId><artifactId>time-skipping-server</artifactId><version>1</version>
  <dependencies>
    <dependency>
      <groupId>io.temporal</groupId><artifactId>temporal-test-server</artifactId><version>${VERSION}</version>
    </dependency>
    <!-- Silences the warning that no logger is installed. -->
    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-nop</artifactId><version>1.7.36</version></dependency>
  </dependencies>
</project>`;

// `exec`, because the SDK stops only the process that it started. The flags favour a quick start.
const WRAPPER = `#!/bin/sh
here=$(dirname "$0")
exec java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -cp "$here:$here/lib/*" LoopbackTestServer "$@"
`;

/** The path of a program that runs Temporal's official time-skipping test server. */
export function findTimeSkippingServer(onProgress: OnProgress) {
  return findProgram(
    [
      () => Promise.resolve(process.env.HOLDFAST_TEST_SERVER),
      () => fromMaven(onProgress),
      () =>
        fromSdkDownload('temporal-test-server', onProgress, async (executable) => {
          const { TestWorkflowEnvironment } = await import('@temporalio/testing');
          await (await TestWorkflowEnvironment.createTimeSkipping({ server: { executable } })).teardown();
        }),
    ],
    "Temporal's time-skipping server is not available. Install Maven and a JDK, or set HOLDFAST_TEST_SERVER to its path.",
  );
}

async function fromMaven(onProgress: OnProgress) {
  const recipe = createHash('sha256').update(POM + WRAPPER + (await readFile(LAUNCHER, 'utf8')));
  const name = `temporal-test-server-${VERSION}-${recipe.digest('hex').slice(0, 8)}`;
  if (!isCached(name) && !(await findOnPath('mvn'))) return undefined;

  const folder = await installOnce(name, onProgress, async (cwd) => {
    await writeFile(join(cwd, 'pom.xml'), POM);
    const copyJars = 'org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies';
    await run('mvn', ['--batch-mode', '--quiet', copyJars, '-DoutputDirectory=lib'], { cwd });
    await run('javac', ['-cp', 'lib/*', '-d', '.', LAUNCHER], { cwd });
    await writeFile(join(cwd, 'start'), WRAPPER, { mode: 0o755 });
  });
  return join(folder, 'start');
}
