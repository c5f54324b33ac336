const assert = require('node:assert/strict');
const { test } = require('node:test');
const { daysInMonth } = require('../src/calendar.js');

test('April has 30 days', () => assert.equal(daysInMonth(2023, 4), 30));
test('February 2023 has 28 days', () => assert.equal(daysInMonth(2023, 2), 28));
test('February 2024 has 29 days', () => assert.equal(daysInMonth(2024, 2), 29));
test('February 1900 has 28 days', () => assert.equal(daysInMonth(1900, 2), 28));
test('February 2000 has 29 days', () => assert.equal(daysInMonth(2000, 2), 29));
test('February 2100 has 28 days', () => assert.equal(daysInMonth(2100, 2), 28));
