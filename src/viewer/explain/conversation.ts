import { KiB, MiB } from '../../core/sizes.js';
import { decodeText } from '../../core/text.js';
import { conversationOf, type Message, type ToolCall, textOf } from '../../eval/conversation.js';
import { readMember, type StoredEpisode } from '../../evidence/read.js';
import { CONVERSATION_FILE } from '../../scoring/kept-files.js';
import { parseJsonObject, textFile } from '../../tree/files.js';
import { clipLine, clipOutput } from './text.js';

const MAX_MESSAGES = 1000;
const MAX_ARGUMENTS = 20;
const MAX_TEXT_CHARACTERS = 8 * KiB;
const MAX_FILE_CHARACTERS = 64 * KiB;
const MAX_CHARACTERS_OF_ALL_FILES = MiB;

export interface MessageAccount {
  role: string;
  /** Its reasoning, its text, which has no name, and each argument of its calls. */
  parts: { name: string; text: string }[];
}

export interface ConversationAccount {
  model: string;
  messages: MessageAccount[];
  messages_left_out: number;
}

export interface KeptFileAccount {
  /** In the episode's folder. */
  name: string;
  size: number;
  /** Null for a binary file, and once many have been shown. */
  text: string | null;
}

/** Each argument is a part, so that code is shown with its line breaks. */
function partsOfCall({ function: call }: ToolCall): MessageAccount['parts'] {
  const given = Object.entries(parseJsonObject(textFile(call.arguments)) ?? {});
  if (given.length === 0 || given.length > MAX_ARGUMENTS)
    return [{ name: clipLine(call.name), text: call.arguments }];
  return given.map(([name, value]) => ({
    name: clipLine(`${call.name} ${name}`),
    text: typeof value === 'string' && value ? value : JSON.stringify(value),
  }));
}

function accountOfMessage(message: Message): MessageAccount {
  const parts = [
    { name: 'reasoning', text: message.reasoning_content ?? '' },
    { name: '', text: textOf(message) },
    ...(message.tool_calls ?? []).flatMap(partsOfCall),
  ];
  return {
    role: message.role,
    parts: parts.flatMap(({ name, text }) =>
      text ? { name, text: clipOutput(text, MAX_TEXT_CHARACTERS) } : [],
    ),
  };
}

export function accountOfConversation(episode: StoredEpisode): ConversationAccount | null {
  const conversation = conversationOf(episode);
  if (!conversation) return null;
  const messages = conversation.messages.slice(0, MAX_MESSAGES).map(accountOfMessage);
  const messages_left_out = conversation.messages.length - messages.length;
  return { model: clipLine(conversation.model ?? ''), messages, messages_left_out };
}

export function accountOfKeptFiles(
  { folder, keptFiles }: StoredEpisode,
  showsConversation: boolean,
): KeptFileAccount[] {
  let left = MAX_CHARACTERS_OF_ALL_FILES;
  return keptFiles
    .filter((name) => name !== CONVERSATION_FILE || !showsConversation)
    .map((name) => {
      const bytes = readMember(folder, name);
      const text = left > 0 && !bytes.includes(0) ? clipOutput(decodeText(bytes), MAX_FILE_CHARACTERS) : null;
      left -= text?.length ?? 0;
      return { name, size: bytes.length, text };
    });
}
