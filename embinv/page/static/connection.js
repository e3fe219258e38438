// What happens while a question cannot be answered. `transport.js` comes from the server, or from the site.

import { notify } from "./notices.js";
import { ask } from "./transport.js";
import { Unanswered } from "./unanswered.js";

const RETRY_MS = 1000;

let recovery = null;

export const isCutOff = () => Boolean(recovery);

/** Say what is wrong until it is worth asking again. Everything that waits for that shares one loop. */
export function recovered(message = "The server did not answer. The page keeps trying.") {
  notify("connection", message, { error: true });
  recovery ??= (async () => {
    do await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    while (!(await ask("ping").catch(() => false)));
    recovery = null;
    notify("connection", "");
  })();
  return recovery;
}

/** Ask until there is an answer or a refusal, or until `signal` says that nobody wants it any more. */
export async function insist(route, question, signal) {
  for (;;) {
    try {
      return await ask(route, question, signal);
    } catch (error) {
      if (!(error instanceof Unanswered)) throw error;
      await recovered(error.message);
    }
  }
}
