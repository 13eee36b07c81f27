// Talking to the server. Every request carries the token of the link that opened the page.

const token = new URLSearchParams(location.search).get("token") ?? "";
const GONE = "The server does not answer. Start “asusual ui” again, and open its new link.";

/** The server cannot be reached, or no longer takes this page's token. */
export class Offline extends Error {}

function address(path) {
  const url = new URL(path, location.origin);
  url.searchParams.set("token", token);
  return url;
}

function refusal(status, text) {
  if (status === 401) return new Offline(text);
  return new Error(status >= 500 ? "That broke down. The terminal that runs “asusual ui” has the details." : text);
}

async function request(path, options) {
  const reply = await fetch(address(path), options).catch(() => Promise.reject(new Offline(GONE)));
  if (!reply.ok) throw refusal(reply.status, await reply.text());
  return reply;
}

export const get = async (path) => (await request(path)).text();

export async function post(path, fields) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(fields) };
  return (await request(path, options)).json();
}

/** Unlike fetch, XMLHttpRequest tells how far an upload has got. */
export function upload(file, onProgress) {
  return new Promise((resolve, reject) => {
    const query = new URLSearchParams({ name: file.name, saved: Math.max(0, file.lastModified / 1000) });
    const sending = new XMLHttpRequest();
    sending.open("POST", address(`/do/imports?${query}`));
    sending.upload.onprogress = (event) => onProgress(event.loaded / (event.total || 1));
    sending.onload = () => (sending.status === 200 ? resolve() : reject(refusal(sending.status, sending.responseText)));
    sending.onerror = () => reject(new Error(`${file.name} cannot be sent. If it is a folder, zip it first.`));
    sending.send(file);
  });
}
