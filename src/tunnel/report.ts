import { CARD } from './card/card.js';
import type { Group, Row } from './card/row.js';
import type { Rule } from './card/rules.js';
import type { RowGrade } from './judge.js';

interface RowDescription {
  name: string;
  group: Group;
  summary: string;
  expects: 'green' | 'red' | 'refusal';
  /** The gate that a red has to be blamed on. */
  gate?: number;
  rule: Rule;
}

export interface RowResult extends RowDescription, RowGrade {
  seconds: number;
}

export interface CardReport {
  trvs_version: string;
  observed_at: string;
  ok: boolean;
  passed: number;
  failed: number;
  skipped: number;
  client: 'trvs' | 'other';
  rows: RowResult[];
}

const NAME_WIDTH = Math.max(...CARD.map(({ name }) => name.length));
const INDENT = ' '.repeat(6);

export function describeRow(row: Row): RowDescription {
  const { name, group, summary, rule } = row;
  if ('spoil' in row) return { name, group, summary, expects: 'refusal', rule };
  return { name, group, summary, expects: row.red ? 'red' : 'green', gate: row.red?.gate, rule };
}

function heading({ name, expects, gate }: RowDescription): string {
  return `${name.padEnd(NAME_WIDTH)}  ${`${expects}${gate ? ` gate${gate}` : ''}`.padEnd(9)}`;
}

function citation(rule: Rule): string {
  return rule.level === 'MUST' ? `MUST (${rule.binds}) ${rule.source}` : 'policy';
}

export function descriptionLines(row: RowDescription): string[] {
  return [
    `${heading(row)}  ${row.group}: ${row.summary}`,
    `${INDENT}${citation(row.rule)}: ${row.rule.text}`,
  ];
}

function explanation({ reason, summary, rule }: RowResult): string[] {
  return [reason ?? '', `row: ${summary}`, `rule: ${rule.text}`];
}

export function resultLines(row: RowResult): string[] {
  if (row.status === 'skip') return [`skip  ${heading(row)}  ${row.reason}`];
  const line = `${heading(row)}  ${citation(row.rule)}`;
  return row.status === 'pass'
    ? [`pass  ${line}`]
    : [`FAIL  ${line}`, ...explanation(row).map((text) => `${INDENT}${text}`)];
}

export function summaryLine({ ok, passed, failed, skipped }: CardReport): string {
  return `tunnel ${ok ? 'GREEN' : 'RED'} ${passed} passed, ${failed} failed, ${skipped} skipped`;
}

/** Reasons are already free of control characters; XML also forbids the last two of the first plane. */
function xmlText(text: string): string {
  return text.replace(/[\ufffe\uffff]/g, '\ufffd').replace(/[<>&"]/g, (mark) => `&#${mark.charCodeAt(0)};`);
}

function testCase(row: RowResult): string {
  const message = `message="${xmlText(row.reason ?? '')}"`;
  const detail = xmlText([...explanation(row), citation(row.rule)].join('\n'));
  const content = {
    pass: '',
    skip: `<skipped ${message}/>`,
    fail: `<failure ${message}>${detail}</failure>`,
  };
  return `    <testcase classname="tunnel.${row.group}" name="${row.name}" time="${row.seconds}">${content[row.status]}</testcase>`;
}

export function junitXml({ rows, failed, skipped }: CardReport): string {
  const counts = `tests="${rows.length}" failures="${failed}" errors="0" skipped="${skipped}"`;
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites ${counts}>`,
    `  <testsuite name="trvs tunnel" ${counts}>`,
    ...rows.map(testCase),
    '  </testsuite>',
    '</testsuites>\n',
  ].join('\n');
}
