// Packs ./source, scores each patch of ./patches.json and replays it, through the built library beside this file.
import fs from 'node:fs';
import { EvidenceStore, openKernel, pack, submittedRun, verifyEpisode } from './dist/index.js';

await pack('source', 'tools/pkg', { proofs: 1 });
const store = await EvidenceStore.open('tools/out');
const kernel = await openKernel('tools/pkg', { secrets: [store.folder] });
const results = {};
for (const [name, patch] of Object.entries(JSON.parse(fs.readFileSync('patches.json', 'utf8')))) {
  const episode = await kernel.finalize(
    kernel.start('toy').sessionId,
    submittedRun(Buffer.from(patch), null),
  );
  const { folder } = await store.publish(episode);
  const { reward, evidence } = episode.receipt;
  const replay = evidence.tests.code.endsWith('_limit') ? (await verifyEpisode(folder)).result : undefined;
  results[name] = { reward, code: evidence.tests.code, log: episode.attachments['tests.log'], replay };
}
await kernel.shutDown();
console.log(JSON.stringify(results));
