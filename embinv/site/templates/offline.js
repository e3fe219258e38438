// Keeps this build's files, so that the page works with no network. Nothing that the visitor makes passes through here.
const PREFIX = `embinv ${registration.scope} `;
const BUILD = `${PREFIX}{{ folder }}`;
const FILES = {{ stored | tojson }};

async function store() {
  const cache = await caches.open(BUILD);
  for (const [name, integrity] of Object.entries(FILES)) {
    if (!(await cache.match(name))) await cache.add(new Request(name, { integrity }));
  }
  await cache.add(new Request("index.html", { cache: "no-cache" }));
  await skipWaiting();
}

async function dropEarlierBuilds() {
  for (const name of await caches.keys()) if (name.startsWith(PREFIX) && name !== BUILD) await caches.delete(name);
  await clients.claim();
}

/** The page itself comes from the host where that answers, so a new build shows at once. */
async function respond(request) {
  const cache = await caches.open(BUILD);
  if (request.mode !== "navigate") return (await cache.match(request, { ignoreVary: true })) ?? fetch(request);
  return fetch(request, { cache: "no-cache" }).catch(() => cache.match("index.html", { ignoreVary: true }));
}

addEventListener("install", (event) => event.waitUntil(store()));
addEventListener("activate", (event) => event.waitUntil(dropEarlierBuilds()));
addEventListener("fetch", (event) => event.respondWith(respond(event.request)));
