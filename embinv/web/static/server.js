// Requests to the server that shows this page.

export const address = (route) => new URL(`../${route}`, import.meta.url);

export async function ask(route, question) {
  const body = question instanceof Blob ? question : JSON.stringify(question);
  let response, answer;
  try {
    response = await fetch(address(route), { method: question ? "POST" : "GET", body });
    answer = await response.json();
  } catch {
    throw new Error("The server did not answer. Check the connection and try again.");
  }
  if (!response.ok) throw new Error(answer.error ?? "The server could not do that. Try again.");
  return answer;
}
