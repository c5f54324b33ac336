// Litter never sinks a patch. It is dropped and recorded, also where no workspace could hold it.
import { posix } from 'node:path';
import { MiB } from '../../core/sizes.js';
import { litterIn } from '../../task/protection.js';
import type { Runnable } from '../../task/task.js';
import { ancestorsOf, type FileContent, textFile } from '../../tree/files.js';
import { exitOf } from '../../tree/links.js';
import { type GitSection, splitGitSections } from '../../tree/patch/git-sections.js';

/** Nobody writes that much of one file by hand. */
const MAX_WRITTEN_BYTES = MiB;

/** Whether a path is litter, among others that came with it. As in git, a file that the subject has never is. */
export function litterAmong(paths: string[], { subject, document }: Runnable): (path: string) => boolean {
  const matches = litterIn(document.litter);
  const marked = new Set(
    paths
      .flatMap((path) => [...ancestorsOf(path), path])
      .filter((path) => document.litter_marks.includes(posix.basename(path)))
      .map((mark) => posix.dirname(mark))
      .filter((folder) => subject.countUnder(folder) === 0),
  );
  return (path) =>
    !subject.modeOf(path) && (matches(path) || ancestorsOf(path).some((one) => marked.has(one)));
}

function leadsOutside(sections: GitSection[], { subject }: Runnable): (path: string) => boolean {
  const links = new Map<string, FileContent>(
    sections.flatMap(({ path, link }) => (link ? [[path, { ...textFile(link), mode: 'symlink' }]] : [])),
  );
  const tree = {
    modeOf: (path: string) => links.get(path)?.mode ?? subject.modeOf(path),
    read: (path: string) => links.get(path) ?? subject.read(path),
  };
  return (path) => links.has(path) && exitOf(path, tree) !== undefined;
}

/** A patch that was refused, without the sections of litter that may have caused that. */
export function withoutLitter(patch: Buffer, task: Runnable): { rest: Buffer; litter: string[] } {
  const { preamble, sections } = splitGitSections(patch);
  const isLitter = litterAmong(
    sections.map(({ path }) => path),
    task,
  );
  const isStray = leadsOutside(sections, task);
  const isDropped = ({ path, bytes, isRepository }: GitSection): boolean =>
    path !== '' && (isRepository || bytes.length > MAX_WRITTEN_BYTES || isLitter(path) || isStray(path));
  const dropped = new Set(sections.filter(isDropped));
  return {
    rest: Buffer.concat([preamble, ...sections.filter((one) => !dropped.has(one)).map(({ bytes }) => bytes)]),
    litter: [...dropped].map(({ path }) => path),
  };
}
