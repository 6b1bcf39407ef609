// A second click does not send a form again while the first is on its way.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post" || !form.closest(".zf")) return;
  if (Date.now() - (form.sentAt ?? 0) < 2000) event.preventDefault();
  else form.sentAt = Date.now();
});

// Reloading a page that shows a new secret would otherwise post again, and make another.
document.addEventListener("DOMContentLoaded", () => {
  const page = document.querySelector("[data-shown-once]");
  if (page) history.replaceState(null, "", page.dataset.shownOnce);
});

document.addEventListener("change", ({ target }) => {
  if (!target.matches("[data-check-all]")) return;
  for (const box of target.closest("table").querySelectorAll("[type=checkbox]")) box.checked = target.checked;
});

// The theme would write a chosen file's name into the form's first text box, taking it for its own widget's.
document.addEventListener("change", (event) => event.target.type === "file" && event.stopPropagation(), true);
