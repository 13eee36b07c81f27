// The HTTP client. Every request carries the token from the link that opened the UI.

const token = new URLSearchParams(location.search).get("token") ?? "";
const OFFLINE_MESSAGE = "The server does not answer. Start “asusual ui” again, and open its new link.";

/** The server cannot be reached, or no longer accepts this tab's token. */
export class OfflineError extends Error {}

function urlWithToken(path) {
  const url = new URL(path, location.origin);
  url.searchParams.set("token", token);
  return url;
}

function errorForStatus(status, text) {
  if (status === 401) return new OfflineError(text);
  return new Error(status >= 500 ? "That broke down. The terminal that runs “asusual ui” has the details." : text);
}

async function request(path, options) {
  const response = await fetch(urlWithToken(path), options).catch(() => Promise.reject(new OfflineError(OFFLINE_MESSAGE)));
  if (!response.ok) throw errorForStatus(response.status, await response.text());
  return response;
}

export const get = async (path) => (await request(path)).text();

export async function post(path, fields) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(fields) };
  return (await request(path, options)).json();
}

/** Uploads a file for import. It uses XMLHttpRequest, because fetch does not report an upload's progress. */
export function upload(file, onProgress) {
  return new Promise((resolve, reject) => {
    const query = new URLSearchParams({ name: file.name, saved: Math.max(0, file.lastModified / 1000) });
    const xhr = new XMLHttpRequest();
    xhr.open("POST", urlWithToken(`/do/imports?${query}`));
    xhr.upload.onprogress = (event) => onProgress(event.loaded / (event.total || 1));
    xhr.onload = () => (xhr.status === 200 ? resolve() : reject(errorForStatus(xhr.status, xhr.responseText)));
    xhr.onerror = () => reject(new Error(`${file.name} cannot be sent. If it is a folder, zip it first.`));
    xhr.send(file);
  });
}
