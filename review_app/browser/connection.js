// Requests to the server, one at a time and in order.

const PATIENCE = 15_000;
const PAUSE = 400;
const TROUBLES = {
  0: "The app doesn't answer. Start vitmem review again on the same port, and leave this tab open.",
  401: "The app has a new token. Open its new address in another tab, and leave this one open.",
};

let last = Promise.resolve();

export function inTurn(task) {
  return (last = last.then(task).catch(reportError));
}

// Gives the reply, or the trouble.
export async function ask(request, options = {}) {
  try {
    const signal = AbortSignal.timeout(PATIENCE);
    const response = await fetch("board", { method: "POST", body: JSON.stringify(request), signal, ...options });
    if (response.ok) return { reply: await response.json() };
    return { trouble: TROUBLES[response.status] ?? (await response.text()) };
  } catch {
    return { trouble: TROUBLES[0] };
  }
}

// The server counts an action once, however often it arrives.
export async function askUntilAnswered(request, onTrouble) {
  for (;;) {
    const { reply, trouble } = await ask(request);
    if (reply) return reply;
    onTrouble(trouble);
    await new Promise((done) => setTimeout(done, PAUSE));
  }
}
