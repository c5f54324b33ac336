import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Browser, Page } from 'playwright-core';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { evalOne } from '../../src/eval/local.js';
import { EvidenceStore } from '../../src/evidence/store.js';
import { exportReport } from '../../src/viewer/report.js';
import { startViewer } from '../../src/viewer/server.js';
import { agentIn, interactiveKernel, MEND } from '../kernel/interactive/support.js';
import { answer } from '../support/environment.js';
import { scratch } from '../support/files.js';
import { call, startModel } from '../support/model.js';
import { launchChromium } from './browser.js';
import {
  copyEpisodes,
  HOSTILE,
  HOSTILE_AS_SHOWN,
  namedFolder,
  openScorer,
  publishVariety,
} from './support.js';

const scorer = await openScorer();
const variety = await publishVariety(scorer);
let browser: Browser;
let page: Page;
let url: string;
let other: string;
const viewers = [];
const complaints = [];
const requests = [];

async function serve(...folders) {
  viewers.push(await startViewer(folders, 0));
  return viewers.at(-1).url;
}

beforeAll(async () => {
  browser = await launchChromium();
  other = copyEpisodes(variety.folder, [variety.ids.fixed, variety.ids.hostile], '<b>other');
  url = await serve(variety.folder, other);
  page = await browser.newPage();
  page.setDefaultTimeout(60_000);
  page.on('pageerror', (error) => complaints.push(error.message));
  page.on('console', (message) => message.type() === 'error' && complaints.push(message.text()));
  page.on('request', (request) => requests.push(request.url()));
});

afterEach(() => {
  expect(complaints.splice(0)).toEqual([]);
  const own = (address) =>
    address.startsWith('file:') || viewers.some((viewer) => address.startsWith(viewer.url));
  expect(requests.splice(0).filter((address) => !own(address))).toEqual([]);
});

afterAll(async () => {
  await browser?.close();
  await Promise.all(viewers.map((viewer) => viewer.stop()));
});

const eventually = (read) => expect.poll(read, { timeout: 60_000, interval: 30 });
const texts = (selector) => eventually(() => page.locator(selector).allInnerTexts());
const card = (title) => eventually(() => page.locator(`section[aria-label="${title}"]`).first().innerText());
const open = (kind, base = url) => page.goto(`${base}#/episode?id=${variety.ids[kind]}`);

async function expectOnlyText(titles) {
  for (const title of titles) await card(title).toContain(HOSTILE_AS_SHOWN);
  expect(await page.locator('main img, main script, .top b b').count()).toBe(0);
  expect(await page.evaluate('window.owned')).toBeUndefined();
  expect((await page.locator('main').innerText()).replace(/[\n\t]/g, '')).not.toMatch(/[\p{Cc}\u202e]/u);
}

test('the overview draws its charts, and a bar leads to its episodes', async () => {
  await page.goto(url);
  await texts('.figure strong').toEqual(['25%', '0.412', '7', '1']);
  await card('Resolved rate by task').toMatch(/cited\s+0% n=2\s+toy\s+50% n=5/);
  await card('Causes of failure').toMatch(/Wrong\s+tests missed\s+3/);
  expect(await page.locator('.timeline circle').count()).toBe(4);
  await page.getByLabel('No reward: 1 sample').click();
  await texts('td.outcome, td.reward').toEqual(['Host fault', 'none']);
});

test('the table filters, sorts and searches, and its link brings the same view back', async () => {
  await page.goto(`${url}#/episodes`);
  await page.getByRole('link', { name: 'Reward', exact: true }).click();
  await texts('td.reward').toEqual(['1', '1', '0.4', '0.25', '0', '0', 'none']);
  await page.getByLabel('outcome').selectOption('wrong');
  await texts('td.reward').toEqual(['0.4', '0.25', '0']);
  await page.getByLabel('Search').pressSequentially('SECRETLY cited');
  await texts('td.reward').toEqual(['0.4', '0.25']);
  await page.reload();
  await texts('td.reward').toEqual(['0.4', '0.25']);
  expect(await page.getByLabel('Search').inputValue()).toBe('SECRETLY cited');
  await page.goto(`${url}#/episodes?q=${variety.ids.unscored.slice(8, 16)}`);
  await texts('td.reward').toEqual(['none']);
});

test('the keyboard alone goes from a search to an episode, to the next, and back', async () => {
  await page.goto(`${url}#/overview`);
  await card('Causes of failure').toContain('Wrong');
  await page.keyboard.press('2');
  await page.getByLabel('Search').waitFor();
  await page.keyboard.type('/resolved');
  await texts('td.outcome').toEqual(['Resolved', 'Resolved']);
  for (const key of ['Escape', 'j', 'j', 'k', 'Enter']) await page.keyboard.press(key);
  await texts('.toolbar .grow').toEqual(['1 of 2']);
  await card('Patch').toContain('test/extra.sh');
  await page.keyboard.press('j');
  await texts('.toolbar .grow').toEqual(['2 of 2']);
  await page.keyboard.press('u');
  await texts('td.outcome').toEqual(['Resolved', 'Resolved']);
  await page.keyboard.press('?');
  expect(await page.locator('#keys').isVisible()).toBe(true);
  await page.keyboard.press('Escape');
});

test('an episode shows its sum, its tests, its citations and its repairs, and replays', async () => {
  await open('capped');
  await texts('.sum').toEqual([
    'Sum of the passing weights\n0.7',
    'At most, because tests failed\n0.4',
    'Reward, the least of these\n0.4',
  ]);
  await card('Tests').toMatch(/not fixed\s+is secretly two[\s\S]*not ok 1/);
  await texts('.citation .text, .citation .cited span').toEqual(['answer=1', 'answer=1']);
  await open('repaired');
  await texts('.dropped summary').toEqual([expect.stringMatching(/test\/extra.sh[\s\S]*dropped/)]);
  await texts('.repair').toEqual([expect.stringContaining('line counts')]);
  await page.getByRole('button', { name: 'Replay' }).click();
  await texts('.replay [role=status]').toEqual([expect.stringMatching(/^closed The tests ran again/)]);
});

test('hostile text stays text, and the policy would stop it if it did not', async () => {
  await open('unapplied');
  await expectOnlyText(['Patch']);
  await open('hostile');
  await expectOnlyText(['Finding', 'Patch', 'Tests']);
  await page.goto(`${url}#/episodes?code=${encodeURIComponent(HOSTILE_AS_SHOWN)}`);
  await texts('.filters a').toEqual([`${HOSTILE_AS_SHOWN} ×`]);
  // In a page of its own, since the browser complains of this.
  const probe = await browser.newPage();
  await probe.goto(url);
  await expect(probe.evaluate("document.body.innerHTML = '<img>'")).rejects.toThrow(/TrustedHTML/);
  await probe.close();
});

test('an interactive episode shows its transcript', async () => {
  const agent = agentIn(await interactiveKernel());
  await agent.bash(`echo '${HOSTILE}'`);
  await agent.step('read_file', { path: 'absent' });
  await agent.step('edit_file', MEND);
  const store = await EvidenceStore.open(scratch());
  const { member } = await store.publish(await agent.submit());
  await page.goto(`${await serve(store.folder)}#/episode?id=${member}`);
  await texts('.transcript .badge').toEqual(['bash', 'read_file (error)', 'edit_file']);
  await expectOnlyText(['Transcript']);
});

test('the page follows a folder that is being written, and shows damage as damage', async () => {
  const folder = namedFolder('live');
  await page.goto(await serve(folder));
  await texts('main .empty').toEqual([expect.stringContaining('No episodes yet')]);
  await page.keyboard.press('2');
  await scorer.publish(folder, 'toy', answer('answer=$((1+1))'));
  const broken = path.join(folder, `episode-${'0'.repeat(64)}`);
  fs.mkdirSync(broken);
  fs.writeFileSync(path.join(broken, 'receipt.json'), HOSTILE);
  await texts('td.outcome, td.reward').toEqual(['Resolved', '1', 'Damaged', 'none']);
  await page.locator('.row-link').last().click();
  await texts('.hero').toEqual([expect.stringMatching(/Damaged[\s\S]*receipt.json is not as trvs wrote it/)]);
});

test('two runs stand side by side, down to their episodes', async () => {
  await page.goto(`${url}#/compare`);
  await card('Mean reward by task').toMatch(/toy\s+0.500 → 1.000 \+0.500\s+cited\s+0.325 → 0.250 −0.075/);
  await texts('.side h1').toEqual(['Avariety', 'B<b>other']);
  await page.locator('.pairs a').first().click();
  await page.getByLabel('Episode of run A').selectOption(variety.ids.wrong);
  await texts('.score strong').toEqual(['0', '1']);
});

test('no view is wider than a narrow window, and dark is dark', async () => {
  await page.setViewportSize({ width: 360, height: 700 });
  for (const [link, last] of [
    ['overview', '.causes'],
    ['episodes', 'td'],
    [`episode?id=${variety.ids.hostile}`, '.citation'],
    ['compare', '.side .causes'],
  ]) {
    await page.goto(`${url}#/${link}`);
    await page.waitForSelector(last);
    expect(await page.evaluate('document.documentElement.scrollWidth'), link).toBe(360);
  }
  await page.setViewportSize({ width: 1280, height: 720 });
  const brightness = async () =>
    Number(/\d+/.exec(await page.evaluate('getComputedStyle(document.body).backgroundColor')));
  expect(await brightness()).toBeGreaterThan(200);
  await page.emulateMedia({ colorScheme: 'dark' });
  expect(await brightness()).toBeLessThan(50);
  await page.keyboard.press('t');
  expect(await brightness()).toBeGreaterThan(200);
});

test('an exported report works from a file, with no request at all', async () => {
  const file = path.join(scratch(), 'report.html');
  await exportReport([variety.folder, other], file);
  const base = pathToFileURL(file).href;
  await page.goto(`${base}#/episodes?sort=reward&q=cited`);
  requests.length = 0;
  await texts('td.reward').toEqual(['0.25', '0.4']);
  await open('hostile', base);
  await expectOnlyText(['Finding', 'Patch', 'Tests']);
  expect(await page.getByRole('button', { name: 'Replay' }).count()).toBe(0);
  await page.keyboard.press('3');
  await card('Mean reward by task').toContain('+0.500');
  expect(requests).toEqual([]);
});

test("a model's conversation, an agent's files, their cost and a crash are shown, as text", async () => {
  const model = await startModel(
    ({ turn }) => [{ ...call('bash', { command: 'ls' }), content: HOSTILE }, call('submit')][turn],
  );
  const options = { task: 'toy', output: namedFolder('agents') };
  const talked = await evalOne(scorer.folder, { ...options, model: 'tiny', baseUrl: model.url }).finally(
    model.close,
  );
  const agent = ['sh', '-c', 'echo "$TEXT" >"$TRVS_ARTIFACTS/<b>.txt"; exit 3'];
  const crashed = await evalOne(scorer.folder, { ...options, agent, agentEnv: [`TEXT=${HOSTILE}`] });
  const address = await serve(options.output);
  await page.goto(address);
  await page.getByText('The agents spent 200 tokens in, 20 out').waitFor();
  await page.getByText('Agent crashed').filter({ visible: true }).first().waitFor();
  await page.goto(`${address}#/episode?id=${talked.episode_id}`);
  await page.getByText('tiny, 4 messages').waitFor();
  await page.getByText('bash command').waitFor();
  await page.getByText(HOSTILE_AS_SHOWN).waitFor();
  await page.goto(`${address}#/episode?id=${crashed.episode_id}`);
  await page.getByText('agent-file.<b>.txt').click();
  await page.getByText(HOSTILE_AS_SHOWN).waitFor();
  expect(await page.evaluate('window.owned')).toBeUndefined();
});
