// Runs `praisonai hook` for opencode. Written by praisonai, as shim version 1.
import { spawn } from "node:child_process";
import { fileURLToPath } from "node:url";

const COMMAND = ["praisonai", "hook", "--agent", "opencode"];

type Fields = Record<string, unknown>;
type Answer = { prompt?: string; input?: Fields; output?: string; context?: string; notice?: string };
type Call = { tool: string; sessionID: string; callID: string; args?: Fields };
type Part = { type: string; text?: string; synthetic?: boolean; url?: string };
type Metadata = { praisonaiInput?: Fields };
/** opencode's own tools give `output`. An MCP server's give `content`. */
type Result = { output?: string; metadata?: Metadata; content?: Part[]; structuredContent?: unknown; attachments?: unknown };
type Message = { message: { model?: { providerID: string } }; parts: Part[] };
type History = { messages: { parts: { callID?: string; state?: { input?: Fields; metadata?: Metadata } }[] }[] };
type Config = { provider?: Record<string, { options?: { baseURL?: string } }> };
type Toast = { body: { message: string; variant: "warning"; duration: number } };
type Host = { directory: string; client: { tui: { showToast(toast: Toast): Promise<unknown> } } };

/** Any end but exit code 0 is a refusal, so a hook that is missing or crashes blocks too. */
function run(event: Fields): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = spawn(COMMAND[0], COMMAND.slice(1));
    let stdout = "";
    let stderr = "";
    child.stdout.setEncoding("utf8").on("data", (text: string) => (stdout += text));
    child.stderr.setEncoding("utf8").on("data", (text: string) => (stderr += text));
    child.on("error", (error) => reject(new Error(`praisonai hook can't start: ${error.message}`)));
    child.on("close", (code) =>
      code === 0 ? resolve(stdout) : reject(new Error(stderr.trim() || "Blocked by praisonai.")),
    );
    // A closed pipe shows in the exit code.
    child.stdin.on("error", () => {}).end(JSON.stringify(event));
  });
}

function paragraphs(...texts: (string | undefined)[]): string {
  return texts.filter((text) => text !== undefined).join("\n\n");
}

export const Praisonai = async ({ directory, client }: Host) => {
  const started = new Set<string>();
  /** Where each session sends its model requests, so that the hook knows if a gateway sees them. */
  const baseUrls = new Map<string, string>();
  /** The model's own arguments of each edited call. An edit may hold values that it must not see. */
  const unedited = new Map<string, Fields>();
  let config: Config = {};

  function show(message: string): void {
    if (process.argv.includes("run")) console.error(message);
    else client.tui.showToast({ body: { message, variant: "warning", duration: 20_000 } }).catch(() => {});
  }

  async function fire(name: string, session: string, fields: Fields): Promise<Answer> {
    const common = { session_id: session, cwd: directory, base_url: baseUrls.get(session) };
    const json = await run({ hook_event_name: name, ...common, ...fields });
    const answer: Answer = JSON.parse(json || "{}");
    if (answer.notice) show(answer.notice);
    return answer;
  }

  function fireFor(name: string, call: Call, fields: Fields = {}): Promise<Answer> {
    const described = { tool_name: call.tool, tool_input: call.args ?? {}, tool_use_id: call.callID };
    return fire(name, call.sessionID, { ...described, ...fields });
  }

  /** The text that the model is to see in place of a result, if any. */
  async function replacement(call: Call, text: string): Promise<string | undefined> {
    try {
      const { output, context } = await fireFor("PostToolUse", call, { tool_response: text });
      return output === undefined && context === undefined ? undefined : paragraphs(output ?? text, context);
    } catch (refusal) {
      return (refusal as Error).message;
    }
  }

  async function judgeMessage(sessionID: string, parts: Part[]): Promise<void> {
    let opening = started.has(sessionID) ? undefined : (await fire("SessionStart", sessionID, {})).context;
    started.add(sessionID);
    // opencode has already read each attached file, into a synthetic part before the file's own.
    const read = (index: number): Call => {
      const url = parts.slice(index).find((part) => part.url?.startsWith("file:"))?.url;
      return { tool: "read", sessionID, callID: "", args: { filePath: url ? fileURLToPath(url) : directory } };
    };
    for (const [index, part] of parts.entries()) {
      if (part.url?.startsWith("file:")) await fireFor("PreToolUse", read(index));
    }
    for (const [index, part] of parts.entries()) {
      if (part.type !== "text" || part.text === undefined) continue;
      if (part.synthetic) {
        part.text = (await replacement(read(index), part.text)) ?? part.text;
      } else {
        const { prompt, context } = await fire("UserPromptSubmit", sessionID, { prompt: part.text });
        part.text = paragraphs(prompt ?? part.text, opening, context);
        opening = undefined;
      }
    }
  }

  return {
    async config(loaded: Config): Promise<void> {
      config = loaded;
    },

    async "chat.message"({ sessionID }: { sessionID: string }, { message, parts }: Message): Promise<void> {
      baseUrls.set(sessionID, config.provider?.[message.model?.providerID ?? ""]?.options?.baseURL ?? "");
      await judgeMessage(sessionID, parts).catch((refusal: Error) => {
        // opencode itself reports only an unknown error.
        show(refusal.message);
        throw refusal;
      });
    },

    async "tool.execute.before"(call: Call, { args }: { args: Fields }): Promise<void> {
      const { input } = await fireFor("PreToolUse", { ...call, args });
      if (!input) return;
      unedited.set(call.callID, { ...args });
      // opencode goes on with the object that it passed, so that one has to change.
      for (const name of Object.keys(args)) delete args[name];
      Object.assign(args, input);
    },

    /** opencode stores a call as it ran, and would show the model that. */
    async "experimental.chat.messages.transform"(_: unknown, { messages }: History): Promise<void> {
      for (const { callID, state } of messages.flatMap((message) => message.parts)) {
        const own = unedited.get(callID ?? "") ?? state?.metadata?.praisonaiInput;
        if (own && state) state.input = own;
      }
    },

    async "tool.execute.after"(call: Call, result: Result | undefined): Promise<void> {
      if (!result) return;
      const blocks = result.content?.map((block) => block.text ?? JSON.stringify(block));
      const text = await replacement(call, result.output ?? blocks?.join("\n") ?? "");
      // The metadata is stored with the call, so it is there when the session is resumed.
      const own = unedited.get(call.callID);
      if (own) result.metadata = { ...result.metadata, praisonaiInput: own };
      if (text === undefined) return;
      if (result.content) result.content = [{ type: "text", text }];
      else result.output = text;
      delete result.structuredContent;
      delete result.attachments;
    },
  };
};
