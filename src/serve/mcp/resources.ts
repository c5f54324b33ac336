// Tasks and their visible files, as MCP resources.

import { isUtf8 } from 'node:buffer';
import {
  ProtocolError,
  ProtocolErrorCode,
  type ReadResourceResult,
  type Resource,
  ResourceNotFoundError,
} from '@modelcontextprotocol/server';
import { codeOf } from '../../core/errors.js';
import { formatSize, MiB } from '../../core/sizes.js';
import type { Kernel } from '../../kernel/kernel.js';
import { visibleTree } from '../../task/task.js';
import type { Adapter } from '../adapter.js';

type Contents = ReadResourceResult['contents'][number];

// Many clients fetch every page of a list as they connect.
const MAX_FILES_LISTED = 1000;
const MAX_FILE_BYTES = 8 * MiB;
const URI = /^trvs:\/\/tasks\/([^/]+)(?:\/files\/(.+))?$/s;

export const RESOURCE_TEMPLATES = [
  {
    uriTemplate: 'trvs://tasks/{task}',
    name: 'task',
    description: 'A task, by name or id: its prompt and the paths of its files.',
    mimeType: 'application/json',
  },
  {
    uriTemplate: 'trvs://tasks/{task}/files/{+path}',
    name: 'file',
    description: "A file of a task's repository, before any change.",
  },
];

function fileResources(kernel: Kernel): Resource[] {
  const files: Resource[] = [];
  for (const { name } of kernel.entries) {
    const subject = kernel.task(name).subject;
    if (files.length + subject.countUnder('') > MAX_FILES_LISTED) return [];
    for (const path of subject.paths()) {
      const escaped = path.split('/').map(encodeURIComponent).join('/');
      files.push({ uri: `trvs://tasks/${name}/files/${escaped}`, name: `${name}/${path}` });
    }
  }
  return files;
}

/** Every task, and every file too when they are few. */
export function listResources(kernel: Kernel): Resource[] {
  const tasks = kernel.entries.map(({ name }) => ({
    uri: `trvs://tasks/${name}`,
    name,
    description: `The task ${name}: its prompt and the paths of its files.`,
    mimeType: 'application/json',
  }));
  return [...tasks, ...fileResources(kernel)];
}

function taskContents(adapter: Adapter, uri: string, nameOrId: string): Contents {
  const { kernel } = adapter;
  const { task_id, name } = kernel.entry(nameOrId);
  const task = {
    task_id,
    name,
    env_id: kernel.envId,
    required_signals: kernel.requiredSignals(task_id),
    prompt: adapter.prompt(task_id),
    files: [...kernel.task(task_id).subject.paths()],
  };
  return { uri, mimeType: 'application/json', text: JSON.stringify(task) };
}

function fileContents(kernel: Kernel, uri: string, nameOrId: string, path: string): Contents {
  const file = visibleTree(kernel.task(nameOrId)).read(path);
  if (!file) throw new ResourceNotFoundError(uri);
  const { mode, bytes } = file;
  if (bytes.length > MAX_FILE_BYTES)
    throw new ProtocolError(
      ProtocolErrorCode.InvalidParams,
      `${path} is larger than ${formatSize(MAX_FILE_BYTES)}.`,
    );
  if (!isUtf8(bytes)) return { uri, mimeType: 'application/octet-stream', blob: bytes.toString('base64') };
  return { uri, mimeType: mode === 'symlink' ? 'inode/symlink' : 'text/plain', text: bytes.toString() };
}

export function readResource(adapter: Adapter, uri: string): Contents {
  const [, task, path] = URI.exec(uri) ?? [];
  if (task === undefined) throw new ResourceNotFoundError(uri);
  try {
    return path === undefined
      ? taskContents(adapter, uri, decodeURIComponent(task))
      : fileContents(adapter.kernel, uri, decodeURIComponent(task), decodeURIComponent(path));
  } catch (error) {
    throw error instanceof URIError || codeOf(error) === 'KERNEL_TASK_UNKNOWN'
      ? new ResourceNotFoundError(uri)
      : error;
  }
}
