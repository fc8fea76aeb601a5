// Requests to edgetrack. A refusal throws an Error with the HTTP status, which is missing if nothing answered.
export const TIMEOUT_MS = 15000;

export async function api(method, path, body, timeout = TIMEOUT_MS) {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  const headers = { Authorization: `Bearer ${encodeURIComponent(token)}` };
  if (body instanceof Blob) {
    headers["Content-Type"] = "application/octet-stream";
  } else if (body) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const reply = await fetch(`api/${path}`, { method, headers, body, signal: AbortSignal.timeout(timeout) }).catch(() => {
    throw new Error("edgetrack does not answer: it has stopped, or the network is down");
  });
  if (reply.ok) return reply;
  const { error } = await reply.json().catch(() => ({ error: reply.statusText }));
  throw Object.assign(new Error(error), { status: reply.status });
}
