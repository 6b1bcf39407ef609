// LiteLLM's price file is larger than a request may be, unless it is in gzip.
const input = document.querySelector("[data-compress]");
const button = input.form.querySelector("button");

async function compress() {
  const [file] = input.files;
  if (!file || file.name.endsWith(".gz")) return;
  button.disabled = true;
  try {
    const packed = await new Response(file.stream().pipeThrough(new CompressionStream("gzip"))).blob();
    const chosen = new DataTransfer();
    chosen.items.add(new File([packed], `${file.name}.gz`));
    if (input.files[0] === file) input.files = chosen.files;
  } finally {
    button.disabled = false;
  }
}

input.addEventListener("input", compress);
