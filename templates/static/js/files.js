// The files of unsent messages. IndexedDB keeps them through a reload, and where it cannot, this tab still has them.

const here = new Map();
let opened;

export async function keepFile(key, file) {
  // A copy, since the file on disk may be a log that goes on growing.
  here.set(key, file.arrayBuffer().then((bytes) => new Blob([bytes])));
  const bytes = await (await here.get(key)).arrayBuffer();
  if (await inStore((store) => store.put(bytes, key))) here.delete(key);
}

export async function fileNamed(key) {
  if (here.has(key)) return here.get(key).catch(() => null);
  const bytes = await inStore((store) => store.get(key));
  return bytes && new Blob([bytes]);
}

export function forgetFiles(files) {
  for (const { key } of files) {
    here.delete(key);
    inStore((store) => store.delete(key));
  }
}

async function inStore(use) {
  try {
    opened ??= done(Object.assign(indexedDB.open("botboard"), { onupgradeneeded: ({ target }) => target.result.createObjectStore("files") }));
    const transaction = (await opened).transaction("files", "readwrite");
    const request = use(transaction.objectStore("files"));
    await done(transaction);
    return request.result;
  } catch {
    return null;
  }
}

function done(work) {
  return new Promise((resolve, reject) => {
    work.onsuccess = work.oncomplete = () => resolve(work.result);
    work.onerror = work.onabort = reject;
  });
}
