/** Frees a buffer now. Left to the collector, a few photos' worth pile up, which is more than a phone gives a tab. */
export const release = (buffer) => buffer.transfer?.(0);
