#!/usr/bin/env node
// Stands in for a browser at an issuer that approves at once: follows redirects, with cookies.
const cookies = new Map();
let address = process.argv[2];
while (address) {
  const cookie = [...cookies.values()].join('; ');
  const response = await fetch(address, { redirect: 'manual', headers: { cookie } });
  for (const [pair] of response.headers.getSetCookie().map((header) => header.split(';'))) {
    cookies.set(pair.split('=')[0], pair);
  }
  const location = response.headers.get('location');
  address = location && new URL(location, address).href;
}
