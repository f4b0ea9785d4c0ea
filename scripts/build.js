// Compiles the sources to dist/, file for file. Types are checked by `npm run typecheck`, not here.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { chmod, mkdir, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { build } from 'esbuild';

const root = resolve(import.meta.dirname, '..');
const dist = join(root, 'dist');
const cache = join(dist, '.cache');
const bundlePath = join(dist, 'workflow-bundle.js');
const workflowsPath = join(root, 'workflows/index.ts');
const isTypeScript = (path) => /\.tsx?$/.test(path);

const sources = (
  await Promise.all(['src', 'workflows', 'activities', 'bench'].map((name) => filesIn(join(root, name))))
).flat();
const outputs = new Map([...(await compile(sources)), ...(await readAssets(sources))]);

await Promise.all([...outputs].map(([path, contents]) => writeIfChanged(path, contents)));
await bundleWorkflows();
await removeStaleOutputs();
await chmod(join(dist, 'src/app/cli.js'), 0o755);

async function compile(paths) {
  const { outputFiles } = await build({
    entryPoints: paths.filter((path) => isTypeScript(path) && !path.endsWith('.d.ts')),
    outbase: root,
    outdir: dist,
    platform: 'node',
    target: 'node20',
    sourcemap: true,
    write: false,
  });
  return outputFiles.map((file) => [file.path, file.contents]);
}

function readAssets(paths) {
  const assets = paths.filter((path) => !isTypeScript(path));
  return Promise.all(assets.map(async (path) => [dist + path.slice(root.length), await readFile(path)]));
}

/** Webpack takes seconds, so it runs only when something that goes into the bundle has changed. */
async function bundleWorkflows() {
  const stampPath = join(cache, 'workflow-bundle.sha256');
  const stamp = await hashOfWorkflowInputs();
  if (existsSync(bundlePath) && (await holds(stampPath, stamp))) return;

  console.error('Bundling the workflows');
  const { bundleWorkflowCode, DefaultLogger } = await import('@temporalio/worker');
  const { BUNDLER_OPTIONS } = await import('../dist/src/app/workflow-bundle.js');
  const { code } = await bundleWorkflowCode({
    workflowsPath,
    logger: new DefaultLogger('WARN'),
    ...BUNDLER_OPTIONS,
  });
  await writeIfChanged(bundlePath, code);
  await writeIfChanged(stampPath, stamp);
}

async function hashOfWorkflowInputs() {
  const { metafile } = await build({
    absWorkingDir: root,
    entryPoints: [workflowsPath],
    bundle: true,
    packages: 'external',
    metafile: true,
    write: false,
  });
  const hash = createHash('sha256');
  const recipe = ['package-lock.json', 'src/app/workflow-bundle.ts', import.meta.filename];
  for (const path of [...Object.keys(metafile.inputs), ...recipe]) {
    hash.update(await readFile(resolve(root, path)));
  }
  return hash.digest('hex');
}

async function removeStaleOutputs() {
  const isStale = (path) => !outputs.has(path) && path !== bundlePath && dirname(path) !== cache;
  await Promise.all((await filesIn(dist)).filter(isStale).map((path) => rm(path, { force: true })));
}

/** Replaces the file in one step, so that a process starting from dist/ never reads half of it. */
async function writeIfChanged(path, contents) {
  if (await holds(path, contents)) return;
  const draft = join(cache, `${crypto.randomUUID()}.draft`);
  await mkdir(cache, { recursive: true });
  await mkdir(dirname(path), { recursive: true });
  await writeFile(draft, contents);
  await rename(draft, path);
}

async function holds(path, contents) {
  return existsSync(path) && Buffer.from(contents).equals(await readFile(path));
}

async function filesIn(folder) {
  if (!existsSync(folder)) return [];
  const entries = await readdir(folder, { recursive: true, withFileTypes: true });
  return entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
}
