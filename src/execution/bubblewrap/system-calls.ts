// A seccomp filter that refuses the kernel's keyrings. No namespace covers them, so a run could leave data there.
import os from 'node:os';

/** For each kind of program that a processor runs: its audit number, then add_key, request_key and keyctl. */
const KEYRING_CALLS: Partial<Record<string, number[][]>> = {
  x64: [
    [0xc000003e, 248, 249, 250, 0x400000f8, 0x400000f9, 0x400000fa],
    [0x40000003, 286, 287, 288],
  ],
  arm64: [
    [0xc00000b7, 217, 218, 219],
    [0x40000028, 309, 310, 311],
  ],
};

const [LOAD, JUMP_IF_EQUAL, RETURN] = [0x20, 0x15, 0x06];
const [CALL_OFFSET, KIND_OFFSET] = [0, 4];
const [ALLOW, REFUSE] = [0x7fff0000, 0x50000 + os.constants.errno.ENOSYS];

function instruction(code: number, value: number, skipIfTrue = 0, skipIfFalse = 0): Buffer {
  const bytes = Buffer.from([code, 0, skipIfTrue, skipIfFalse, 0, 0, 0, 0]);
  bytes.writeUInt32LE(value, 4);
  return bytes;
}

function rulesFor([kind = 0, ...calls]: number[]): Buffer[] {
  const refusals = calls.flatMap((call) => [
    instruction(JUMP_IF_EQUAL, call, 0, 1),
    instruction(RETURN, REFUSE),
  ]);
  return [
    instruction(LOAD, KIND_OFFSET),
    instruction(JUMP_IF_EQUAL, kind, 0, refusals.length + 1),
    instruction(LOAD, CALL_OFFSET),
    ...refusals,
  ];
}

/** In the form that bubblewrap's --seccomp reads. There is none for other processors. */
export function systemCallFilter(): Buffer | undefined {
  const kinds = KEYRING_CALLS[process.arch];
  return kinds && Buffer.concat([...kinds.flatMap(rulesFor), instruction(RETURN, ALLOW)]);
}
