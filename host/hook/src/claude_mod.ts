// Runs `praisonai hook` at two moments when Claude Code calls no hook that could change anything:
// before it looks for an edit's old text, and after a tool has failed. Written by praisonai, as mod version 1.
const COMMAND = ["praisonai", "hook", "--agent", "claude-code"];

/** The start of a label, such as `[EMAIL_3kq7`. */
const LABEL = /[A-Z0-9]_\d[0-9a-z]{5}/;
/** The longest that Claude Code waits. The hook has a shorter timeout of its own. */
const TIMEOUT_MS = 600_000;

type Call = { tool: string; tool_use_id?: string; old_string?: string };
type Result = { deny?: string; isError?: boolean; text?: string };
type Next = (call: Call) => Promise<Result>;
type Answer = { objection?: string; input?: { old_string?: string }; output?: string };
type Ran = { exitCode: number; stdout: string; stderr: string };
type Engine = {
  session: { cwd(): Promise<string>; root(): Promise<string>; id(): Promise<string> };
  process: { run(words: string[], options: { env: Record<string, string>; stdin: string; timeoutMs: number }): Promise<Ran> };
};
type Hook = ($: Engine, call: Call, next: Next) => Promise<Result>;
type On = (event: "tool.call", hook: Hook) => { catch(handler: () => Result): unknown };

async function ask($: Engine, name: string, call: Call, error?: string): Promise<Answer> {
  const { tool, tool_use_id, ...input } = call;
  const event = {
    hook_event_name: name,
    from_mod: true,
    session_id: await $.session.id(),
    cwd: await $.session.cwd(),
    tool_name: tool,
    tool_use_id,
    tool_input: input,
    error,
  };
  const env = { CLAUDE_PROJECT_DIR: await $.session.root() };
  const ran = await $.process.run(COMMAND, { env, stdin: JSON.stringify(event), timeoutMs: TIMEOUT_MS });
  return ran.exitCode === 0 ? JSON.parse(ran.stdout || "{}") : { objection: ran.stderr.trim() || "Blocked by praisonai." };
}

export const register = (on: On): void => {
  on("tool.call", async ($, call, next) => {
    let sent = call;
    if (call.tool === "Edit" && LABEL.test(call.old_string ?? "")) {
      // Only the old text is taken. `PreToolUse` comes next, and judges and changes the whole call.
      const { objection, input } = await ask($, "PreToolUse", call);
      if (objection !== undefined) return { deny: objection };
      sent = { ...call, old_string: input?.old_string ?? call.old_string };
    }
    const result = await next(sent);
    if (!result.isError) return result;
    // Claude Code puts the tags back around a denial.
    const error = (result.text ?? "").replace(/^<tool_use_error>|<\/tool_use_error>$/g, "");
    const { objection, output } = await ask($, "PostToolUseFailure", sent, error);
    const shown = objection ?? output;
    return shown === undefined ? result : { deny: shown };
  }).catch(() => ({ deny: "praisonai hook could not be run, so the result is withheld." }));
};
