import { hash } from 'node:crypto';
import fs from 'node:fs';
import { shippedPath } from '../core/locations.js';
import type { ReportData } from './questions.js';

export interface PageDocument {
  html: string;
  /** The Content-Security-Policy: this script and this style, and nothing else. */
  policy: string;
}

const OPENING =
  '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n<meta name="generator" content="trvs view">';
const ICON =
  "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16'%3E%3Crect width='16' height='16' rx='4' fill='%23168562'/%3E%3Cpath d='m4 8.5 2.7 2.7 5.3-6' fill='none' stroke='%23fff' stroke-width='2'/%3E%3C/svg%3E";

/** The whole page as one file. With `report` it holds its data too, and may connect to nothing. */
export function pageDocument(report?: ReportData): PageDocument {
  const [script, style] = ['js', 'css'].map((kind) =>
    fs.readFileSync(shippedPath('dist', `viewer.${kind}`), 'utf8'),
  ) as [string, string];
  const policy = [
    "default-src 'none'",
    `script-src 'sha256-${hash('sha256', script, 'base64')}'`,
    `style-src 'sha256-${hash('sha256', style, 'base64')}'`,
    `connect-src '${report ? 'none' : 'self'}'`,
    'img-src data:',
    "base-uri 'none'",
    "form-action 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
  ].join('; ');
  // With no "<" in it, no text of an episode can end the element.
  const data = JSON.stringify(report ?? null).replaceAll('<', '\\u003c');
  const html = `${OPENING}
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>trvs</title>
<link rel="icon" href="${ICON}">
<style>${style}</style>
<body>
<noscript>This page needs JavaScript. In a terminal, trvs show explains an episode.</noscript>
<script type="application/json" id="report">${data}</script>
<script>${script}</script>
</body>
</html>
`;
  return { html, policy };
}

export function isPageDocument(content: Buffer): boolean {
  return content.toString('utf8', 0, OPENING.length) === OPENING;
}
