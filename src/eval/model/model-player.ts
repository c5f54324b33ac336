import { type OutputOptions, withKernelAndStore } from '../../kernel/open.js';
import type { Package } from '../../package/read.js';
import type { Player } from '../player.js';
import { Chat } from './chat.js';
import { ChatEndpoint } from './endpoint.js';
import { askForDiff } from './one-diff.js';
import { type ModelOptions, modelSettingsOf } from './settings.js';
import { ToolLoop, toolsOf } from './tool-loop.js';

/** Hands over the built-in agent. The model is called from here, so its workspaces have no network and no key. */
export function withModel<T>(
  opened: Package,
  options: ModelOptions & OutputOptions,
  work: (player: Player) => Promise<T>,
): Promise<T> {
  const settings = modelSettingsOf(options);
  const endpoint = new ChatEndpoint(settings);
  const interactive = settings.tools ? { steps: settings.maxSteps } : undefined;
  return withKernelAndStore(opened, { ...options, interactive }, ({ kernel, store }) => {
    const tools = settings.tools ? toolsOf(kernel) : undefined;
    return work({
      kernel,
      store,
      // Another key, or more patience, changes no result.
      identity: () => JSON.stringify({ ...settings, apiKey: undefined, retryFor: undefined }),
      attempt({ task_id }, sample, sessionId) {
        const chat = new Chat(endpoint, settings, sample, tools);
        return tools
          ? new ToolLoop(kernel, sessionId, chat).run()
          : askForDiff(chat, kernel.diffPrompt(task_id, settings.sourceBudget));
      },
    });
  });
}
