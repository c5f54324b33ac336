import type { FileContent, FileMode } from '../files.js';
import { applyBinary } from './apply-binary.js';
import type { Draft } from './draft.js';
import { isBlob } from './git-objects.js';
import { applyHunks } from './hunks/apply-hunks.js';
import type { Budget } from './limits.js';
import { moveOf, type Operation, operationOf, prefixesIn } from './operation.js';
import type { Section } from './parse/types.js';
import { PatchRefusal, quote } from './refusal.js';
import type { RepairLog } from './repairs.js';

const NOTHING = Buffer.alloc(0);

/** Applies a patch's sections to a draft, in order. */
export class SectionApplier {
  /** The last section of this commit to write each path. */
  private readonly writers = new Map<string, Section>();
  /** Paths that a later section of this commit renames, and which are therefore free to be taken. */
  private readonly leaving = new Set<string>();

  constructor(
    private readonly draft: Draft,
    private readonly budget: Budget,
    private readonly repairs: RepairLog,
  ) {}

  applyAll(sections: Section[]): void {
    const prefixes = prefixesIn(sections);
    for (const commit of byCommit(sections)) {
      this.draft.startCommit();
      this.writers.clear();
      for (const section of commit)
        if (section.action === 'rename') this.leaving.add(moveOf(section).from as string);
      for (const section of commit) this.apply(section, operationOf(section, prefixes, this.draft));
    }
  }

  private apply(section: Section, operation: Operation): void {
    const { to } = operation;
    const path = (to ?? operation.from) as string;
    if (this.isSkipped(section, path)) return;
    if (operation.prefixMissing) this.repairs.add('path_prefix_missing', path);
    const from = this.createsWithoutSaying(section, operation) ? undefined : operation.from;
    const old = from === undefined ? undefined : this.source(section, from);
    if (to !== undefined && to !== from && this.draft.modeOf(to) && !this.leaving.delete(to)) {
      throw new PatchRefusal('file_exists', `The patch creates ${quote(to)}, which already exists.`);
    }
    const mode = modeAfter(section, path, old);
    const bytes = this.bytesAfter(section, path, old?.bytes ?? NOTHING);

    if (to === undefined) this.checkDeleted(section, path, bytes);
    else this.draft.write(to, { mode, bytes });
    if (from !== undefined && from !== to && section.action !== 'copy') {
      // In a swap, the old name already holds another file.
      if (old === this.draft.read(from)) this.draft.write(from, null);
      this.leaving.delete(from);
    }
    this.writers.set(path, section);
  }

  private isSkipped(section: Section, path: string): boolean {
    // A full id is all that git needs to delete a binary file.
    const deletesById = section.action === 'delete' && (section.oldId?.length ?? 0) >= 40;
    if (section.binary === 'stub' && !deletesById) {
      this.repairs.add('binary_stub_skipped', path);
      return true;
    }
    const earlier = this.writers.get(path);
    if (!earlier || earlier.block === section.block || contentOf(earlier) !== contentOf(section))
      return false;
    this.writers.set(path, section);
    this.repairs.add('duplicate_skipped', path);
    return true;
  }

  private createsWithoutSaying({ hunks, isGit }: Section, { from, to }: Operation): boolean {
    const [hunk] = hunks;
    if (from !== to || hunks.length !== 1 || !hunk || this.draft.modeOf(from as string)) return false;
    if (hunk.bodies[0].before.length > 0 || (hunk.range?.oldStart ?? 0) > 1) return false;
    if (isGit) this.repairs.add('header_completed', to);
    return true;
  }

  private source(section: Section, path: string): FileContent {
    const startsFromParent =
      section.action === 'copy' ||
      (section.action === 'rename' && this.writers.get(path)?.block === section.block);
    const parent = startsFromParent ? this.draft.readBeforeCommit(path) : null;
    const content = parent ?? this.draft.read(path);
    if (!content)
      throw new PatchRefusal('file_missing', `The patch changes ${quote(path)}, but there is no such file.`);
    return content;
  }

  private bytesAfter(section: Section, path: string, old: Buffer): Buffer {
    const { binary, hunks } = section;
    // Reading costs again for each section, or many small ones could each work through one large file.
    this.budget.spend('steps', old.length >> 3);
    if (binary && binary !== 'stub') return applyBinary(section, binary, path, old, this.budget);
    const bytes = hunks.length > 0 ? applyHunks(section, path, old, this.budget, this.repairs) : old;
    if (section.action !== 'delete') this.budget.spend('bytesProduced', bytes.length);
    return bytes;
  }

  private checkDeleted(section: Section, path: string, left: Buffer): void {
    if (left.length === 0) return;
    const listsLines = section.hunks.length > 0 || typeof section.binary === 'object';
    if (listsLines || (section.oldId && !isBlob(section.oldId, left))) {
      throw new PatchRefusal(
        'context_mismatch',
        `The patch deletes ${quote(path)}, but the file holds more than the patch shows.`,
      );
    }
    if (!section.binary) this.repairs.add('header_completed', path);
  }
}

function byCommit(sections: Section[]): Section[][] {
  const commits: Section[][] = [];
  for (const [index, section] of sections.entries()) {
    if (section.commit !== sections[index - 1]?.commit) commits.push([]);
    commits.at(-1)?.push(section);
  }
  return commits;
}

/** What a section does, whichever header lines it was written with. */
function contentOf({ action, from, newMode, newId, binary, hunks }: Section): string {
  const lines = hunks.map(({ range, bodies }) => [
    range?.oldStart,
    bodies[0].before,
    bodies[0].after,
    bodies[0].newEndsBare,
  ]);
  return JSON.stringify([action, from, newMode, binary && newId, lines]);
}

function modeAfter({ oldMode, newMode }: Section, path: string, old: FileContent | undefined): FileMode {
  const isLink = old?.mode === 'symlink';
  if (old && [oldMode, newMode].some((mode) => mode && (mode === 'symlink') !== isLink)) {
    const [is, isNot] = isLink ? ['a symlink', 'a regular file'] : ['a regular file', 'a symlink'];
    throw new PatchRefusal(
      'context_mismatch',
      `${quote(path)} is ${is}, but the patch treats it as ${isNot}.`,
    );
  }
  return newMode ?? old?.mode ?? 'file';
}
