/** A compiler or a build tool, and what it needs of the host beyond its own installation. */
export interface BuildTool {
  program: string;
  /** The real program, where `file` is a version manager's stand-in for it. */
  behindShim?(file: string): string | undefined;
  /** Other programs that it starts. */
  starts?: string[];
  /** Where it keeps its settings and the packages that it has fetched, with the variables that lead it there. */
  homes?(): { folders: string[]; env?: Record<string, string> };
}
