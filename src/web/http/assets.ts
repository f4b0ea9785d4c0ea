import { readFileSync } from 'node:fs';
import { Router } from 'express';
import { sha256 } from '../../domain/ids.js';

/** Served as one file, in this order: a later rule wins over an earlier one. */
const STYLES = [
  'theme',
  'elements',
  'arrangement',
  'frames',
  'controls',
  'content',
  'pass',
  'gate',
  'workflows',
  'chart',
];

export const STYLESHEET = readAsset(
  'site.css',
  STYLES.map((name) => `styles/${name}.css`),
);
export const SCRIPT = readAsset('site.js');
export const ICON = readAsset('icon.svg');

export function assetRoutes(): Router {
  const router = Router();
  for (const { name, version, content } of [STYLESHEET, SCRIPT, ICON]) {
    router.get(`/assets/${name}`, (request, response) => {
      // During a rolling deploy an old process may be asked for the new file: that answer must not be kept.
      if (request.query.v === version) response.set('Cache-Control', 'public, max-age=31536000, immutable');
      response.type(name).send(content);
    });
  }
  return router;
}

function readAsset(
  name: string,
  files = [name],
): { name: string; version: string; url: string; content: string } {
  const content = files
    .map((file) => readFileSync(new URL(`../assets/${file}`, import.meta.url), 'utf8'))
    .join('\n');
  const version = sha256(content).slice(0, 12);
  return { name, version, url: `/assets/${name}?v=${version}`, content };
}
