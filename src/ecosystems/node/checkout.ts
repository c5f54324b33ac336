import path from 'node:path';
import { findProgram } from '../../toolchain/host/programs.js';
import { isFolder } from '../../tree/folder.js';
import type { Checkout, CheckoutNeeds } from '../ecosystem.js';

/** `jest` is on PATH only inside a package's script. */
function withLocalProgram([program = '', ...words]: string[], { folder }: Checkout): string[] {
  const isLocal =
    /^(?!node$|np[mx]$)[\w.-]+$/.test(program) && findProgram(program, [`${folder}/node_modules/.bin`]);
  return [isLocal ? `node_modules/.bin/${program}` : program, ...words];
}

/** The tests need the node_modules of each package in the checkout. */
export function inspectCheckout(needs: CheckoutNeeds, checkout: Checkout): CheckoutNeeds {
  const installed = ['package.json', ...checkout.trackedFiles(':(glob)*/**/package.json')]
    .map((manifest) => path.join(checkout.folder, path.dirname(manifest), 'node_modules'))
    .filter(isFolder);
  const run = withLocalProgram(needs.run, checkout);
  return { ...needs, run, dependencies: [...needs.dependencies, ...installed] };
}
