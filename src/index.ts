// The library. See docs/library.md.

export { type PackOptions, type PackResult, pack } from './authoring/pack.js';
export { sourceJsonSchema } from './authoring/source.js';
export { type ErrorCode, TrvsError } from './core/errors.js';
export { compare } from './eval/compare.js';
export { evaluate } from './eval/evaluate.js';
export { exportChats } from './eval/export-chats.js';
export { evalOne, type LocalEpisode, type LocalOptions } from './eval/local.js';
export { scorePredictions } from './eval/score.js';
export type { Episode } from './evidence/episode.js';
export { EvidenceStore, type Published } from './evidence/store.js';
export { type Verified, type VerifyOptions, verifyEpisode, verifyEpisodes } from './evidence/verify.js';
export type { Kernel } from './kernel/kernel.js';
export { type KernelOptions, openKernel } from './kernel/open.js';
export { openPackage, type Package } from './package/read.js';
export { type Citation, type Finding, type RunResult, submittedRun } from './scoring/candidate.js';
export type { Receipt } from './scoring/receipt.js';
