// The downloads are kept gzipped, and unpacked when asked for.

for (const button of document.querySelectorAll("[data-gzip]")) {
  button.addEventListener("click", async () => {
    const packed = Uint8Array.from(atob(button.dataset.gzip), (byte) => byte.charCodeAt(0));
    const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
    const href = URL.createObjectURL(await new Response(stream).blob());
    Object.assign(document.createElement("a"), { href, download: button.dataset.file }).click();
  });
}

// Paper has no way to open what is folded away.
let folded = [];
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll("details:not([open])")];
  for (const details of folded) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of folded) details.open = false;
});
