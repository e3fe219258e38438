// Starts the page. This is a plain script, so that a browser that is too old for the rest can still say so.
(() => {
  const say = (message) => {
    const notice = document.querySelector("#notice");
    notice.hidden = false;
    notice.classList.add("error");
    notice.querySelector("p").textContent = message;
  };
  const needs = ["WebAssembly", "DecompressionStream", "OffscreenCanvas", "createImageBitmap", "structuredClone"];
  if (needs.some((name) => !(name in window))) {
    return say("This browser is too old for the page. Update it, or use a recent Chrome, Firefox or Safari.");
  }
  document.body.classList.toggle("dark", matchMedia("(prefers-color-scheme: dark)").matches);
  import(new URL("main.js", document.currentScript.src)).then(
    (page) => page.start(),
    () => say("The page did not load whole. Check the connection, and load it again."),
  );
})();
