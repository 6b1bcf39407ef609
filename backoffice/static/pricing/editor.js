// Adds, removes and reorders rules. The server reads them in the order that they stand on the page.
let added = Date.now();

document.addEventListener("click", ({ target }) => {
  const rules = target.closest("[data-rules]");
  const rule = target.closest("li");
  if (target.matches("[data-add]")) {
    const list = rules.querySelector("ol");
    const blank = rules.querySelector("template").innerHTML;
    list.insertAdjacentHTML("beforeend", blank.replaceAll("__prefix__", `${rules.dataset.rules}-${added++}`));
    list.lastElementChild.querySelector(".zf-input input").focus();
  }
  if (target.matches("[data-remove]")) rule.remove();
  if (target.matches("[data-raise]")) rule.previousElementSibling?.before(rule);
});

addEventListener("load", () => document.querySelector(".zf-editor [role=alert]")?.scrollIntoView({ block: "center" }));
