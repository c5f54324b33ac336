// The cards for what an agent said, and for the files that it left.
import { Fragment, type JSX } from 'preact';
import { formatSize } from '../../core/sizes.js';
import type { ConversationAccount, KeptFileAccount, MessageAccount } from '../explain/conversation.js';
import { Card, countText, LeftOut } from './parts.js';
import { Folded, Text } from './text.js';

function Message({
  message: { role, parts },
  number,
}: {
  message: MessageAccount;
  number: number;
}): JSX.Element {
  const title = (
    <>
      <span class="muted number">{number}</span>
      <span class="badge" data-tone={role === 'assistant' ? 'note' : 'tool'}>
        {role}
      </span>
    </>
  );
  return (
    // The first message is the prompt, which is long.
    <Folded title={title} open={number > 1}>
      <div class={parts.some(({ name }) => name) ? 'step' : undefined}>
        {parts.map(({ name, text }, index) => (
          <Fragment key={index}>
            {parts.some((part) => part.name) && <h3>{name || 'text'}</h3>}
            <Text text={text} />
          </Fragment>
        ))}
      </div>
    </Folded>
  );
}

export function Conversation({ conversation }: { conversation: ConversationAccount }): JSX.Element {
  const { model, messages, messages_left_out } = conversation;
  const count = countText(messages.length + messages_left_out, 'message');
  return (
    <Card title="Conversation" note={model ? `${model}, ${count}` : count} class="transcript">
      {messages.map((message, index) => (
        <Message key={index} message={message} number={index + 1} />
      ))}
      <LeftOut count={messages_left_out} noun="message" />
    </Card>
  );
}

export function KeptFiles({ files }: { files: KeptFileAccount[] }): JSX.Element {
  return (
    <Card title="The agent's files" note={countText(files.length, 'file')}>
      {files.map(({ name, size, text }) => {
        const title = (
          <>
            <code>{name}</code>
            <span class="muted">{formatSize(size)}</span>
          </>
        );
        return (
          <Folded key={name} title={title} open={false}>
            <Text text={text ?? "It is not shown here. Open it in the episode's folder."} />
          </Folded>
        );
      })}
    </Card>
  );
}
