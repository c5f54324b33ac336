// Apart from the readers and the schemas, which the command line must not load as it starts.
export const REPORT_FORMATS = [
  'tap',
  'junit',
  'junit-files',
  'test2json',
  'libtest',
  'rspec-json',
  'exit-code',
] as const;
