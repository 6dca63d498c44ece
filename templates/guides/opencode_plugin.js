// Runs `botboard hook` at the moments of an OpenCode session. `botboard disconnect opencode` removes this file.
import { execFile } from "node:child_process";

const [program, ...words] = ["botboard", "hook"];

export const Botboard = async ({ client, directory }) => {
  const parents = new Map();
  const variables = new Map();
  const held = new Set();
  const mainOf = (id) => (parents.has(id) ? mainOf(parents.get(id)) : id);

  function hook(moment, id, more = {}) {
    const event = { session_id: mainOf(id), agent_id: parents.has(id) ? id : null, cwd: directory, ...more };
    return new Promise((resolve) => {
      const child = execFile(program, [...words, moment], (_, printed) => {
        const { text, env } = printed?.startsWith("{") ? JSON.parse(printed) : {};
        if (env) variables.set(event.session_id, env);
        resolve(text);
      });
      child.stdin?.on("error", () => {}).end(JSON.stringify(event));
    });
  }

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const text = await hook(variables.has(mainOf(sessionID)) ? "prompt" : "start", sessionID);
      const id = `${parts.at(-1)?.id ?? "prt_"}b`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", synthetic: true, text });
    },
    "tool.execute.after": async ({ sessionID }, output) => {
      const text = output && (await hook("tool", sessionID));
      if (text && Array.isArray(output.content)) output.content.push({ type: "text", text });
      else if (text) output.output += `\n\n${text}`;
    },
    "shell.env": async ({ sessionID }, { env }) => {
      Object.assign(env, variables.get(mainOf(sessionID)));
    },
    event: async ({ event: { type, properties } }) => {
      const id = properties?.sessionID;
      if (type === "session.created" && properties.info.parentID) parents.set(properties.info.id, properties.info.parentID);
      if (type === "session.compacted" && !parents.has(id)) await hook("compact", id);
      // `opencode run` exits once it is idle, so what it was told then would be lost.
      if (type !== "session.idle" || process.argv.includes("run")) return;
      const text = await hook("stop", id, { stop_hook_active: held.delete(id) });
      if (!text) return;
      held.add(id);
      await client.session.promptAsync({ path: { id }, body: { parts: [{ type: "text", text }] } });
    },
  };
};
