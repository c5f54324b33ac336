// The thread in which schemas run. It answers one job at a time.
import { parentPort } from 'node:worker_threads';
import { findProblem, type SchemaJob } from './validator.js';

parentPort?.on('message', async (job: SchemaJob) => parentPort?.postMessage(await findProblem(job)));
