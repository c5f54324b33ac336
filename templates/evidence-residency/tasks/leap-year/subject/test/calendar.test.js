const assert = require('node:assert/strict');
const { test } = require('node:test');
const { daysInMonth } = require('../src/calendar.js');

test('April has 30 days', () => assert.equal(daysInMonth(2023, 4), 30));
test('February 2023 has 28 days', () => assert.equal(daysInMonth(2023, 2), 28));
test('February 2024 has 29 days', () => assert.equal(daysInMonth(2024, 2), 29));
