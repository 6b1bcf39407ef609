for (const button of document.querySelectorAll("[data-print]")) {
  button.hidden = false;
  button.addEventListener("click", () => print());
}

// So that what is printed is always the month that the box names.
document.querySelector("select[name=month]").addEventListener("change", (event) => event.target.form.requestSubmit());
