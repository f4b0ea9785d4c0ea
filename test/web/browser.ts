import { join } from 'node:path';
import axe from 'axe-core';
import { chromium, type BrowserContextOptions, type Page } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';
import { findChromium } from './find-chromium.js';

/** Typed into text fields. It must come back as text everywhere. */
export const MARKUP = `"'></textarea><b id=injected>x</b>`;

const SIZES = { phone: { width: 375, height: 760 }, desktop: { width: 1280, height: 800 } };

/** Keeps a live update from landing, for as long as `window.inspection` is pending. */
const HOLD_UPDATES = `{
  const { text } = Response.prototype;
  Response.prototype.text = function () {
    return text.call(this).finally(() => window.inspection);
  };
}`;

export async function startBrowser() {
  const browser = await chromium.launch({ executablePath: findChromium() });
  return {
    stop: () => browser.close(),

    /** A new person's browser. Its test fails on any script error or blocked resource. */
    async open(url: string, options: BrowserContextOptions = {}) {
      const context = await browser.newContext({
        viewport: SIZES.desktop,
        reducedMotion: 'reduce',
        // Far from every lot's zone, which must be the one shown.
        timezoneId: 'Pacific/Auckland',
        baseURL: new URL(url).origin,
        ...options,
      });
      context.setDefaultTimeout(90_000);
      await context.addInitScript(HOLD_UPDATES);
      const page = await context.newPage();
      const problems: string[] = [];
      page.on('pageerror', ({ message }) => problems.push(message));
      page.on(
        'console',
        (line) => line.text().includes('Content Security Policy') && problems.push(line.text()),
      );
      onTestFinished(async () => {
        await context.close();
        expect(problems).toEqual([]);
      });
      await page.goto(url);
      return page;
    },
  };
}

/**
 * Checks the page as it stands, light on a desktop and dark on a phone: accessible, no wider than the
 * screen, and with no typed markup come alive. With SCREENSHOT_DIR set, it saves all four looks.
 */
export async function inspect(page: Page, name: string) {
  await page.waitForLoadState();
  await page.evaluate('void (window.inspection = new Promise((end) => (window.endInspection = end)))');
  expect(await page.locator('#injected').count(), name).toBe(0);
  await page.evaluate(axe.source);
  for (const [size, colorScheme] of [
    ['phone', 'dark'],
    ['desktop', 'light'],
  ] as const) {
    await page.setViewportSize(SIZES[size]);
    await page.emulateMedia({ colorScheme });
    const violations = await page.evaluate(`axe.run({ resultTypes: ['violations'] }).then(({ violations }) =>
      violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => id + ': ' + html)))`);
    expect.soft(violations, `${name} on a ${size}`).toEqual([]);
    expect
      .soft(await page.evaluate('document.documentElement.scrollWidth'), name)
      .toBeLessThanOrEqual(SIZES[size].width);
    if (process.env.SCREENSHOT_DIR)
      await photograph(page, join(process.env.SCREENSHOT_DIR, `${name}-${size}`));
  }
  await page.evaluate('window.endInspection()');
}

async function photograph(page: Page, path: string) {
  for (const colorScheme of ['dark', 'light'] as const) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: `${path}-${colorScheme}.png`, fullPage: true });
  }
}

export function press(page: Page, name: string | RegExp) {
  return page.getByRole('button', { name, exact: true }).click();
}

export function follow(page: Page, name: string | RegExp) {
  return page.getByRole('link', { name, exact: true }).click();
}

/** Waits for the text to be on the page, without reloading it. */
export function see(page: Page, text: string | RegExp) {
  return page.getByRole('main').getByText(text).filter({ visible: true }).first().waitFor();
}

export async function fill(page: Page, byLabel: Record<string, string>) {
  for (const [label, value] of Object.entries(byLabel)) {
    const field = page.getByLabel(new RegExp(`^${label}`));
    await field.waitFor();
    // The page's script moves the focus as it loads, which would send the text to another field.
    await page.waitForLoadState();
    await field.fill(value);
  }
}
