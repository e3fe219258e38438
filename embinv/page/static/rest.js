// Whether the sliders have come to rest. Work that nobody waits for is held back until then.

export const REST_MS = 250;
let restsAt = 0;
addEventListener("input", () => (restsAt = performance.now() + REST_MS), { capture: true });
addEventListener("click", ({ target }) => (restsAt = target.closest("button") ? 0 : restsAt), { capture: true });

export const isSliding = () => performance.now() < restsAt;

export async function rested() {
  while (isSliding()) await new Promise((resolve) => setTimeout(resolve, restsAt - performance.now()));
}
