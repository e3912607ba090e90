// Requests to the server. The board's go one at a time and in order.

const PATIENCE = 15_000;
const PAUSE = 400;
const TROUBLES = {
  0: "The app doesn't answer. Start vitmem review again on the same port, and leave this tab open.",
  401: "The app has a new token. Open its new address in another tab, and leave this one open.",
};

export class Trouble extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

// Gives the response, or throws the trouble.
export async function get(path, options) {
  const response = await fetch(path, options).catch(() => ({ status: 0 }));
  if (!response.ok) throw new Trouble(TROUBLES[response.status] ?? (await response.text()), response.status);
  return response;
}

export const post = (path, body, options) => get(path, { method: "POST", body, ...options });

let last = Promise.resolve();

export function inTurn(task) {
  return (last = last.then(task).catch(reportError));
}

// Gives the board's reply, or the trouble.
export async function ask(request, options) {
  try {
    const response = await post("board", JSON.stringify(request), { signal: AbortSignal.timeout(PATIENCE), ...options });
    return { reply: await response.json() };
  } catch (trouble) {
    return { trouble: trouble instanceof Trouble ? trouble.message : TROUBLES[0] };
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
