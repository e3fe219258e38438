/** A failure that is not the question's fault, so that asking again can help. */
export class Unanswered extends Error {}
