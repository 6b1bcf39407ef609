// Adds, removes and reorders rules, and adds rare fields. The server reads rules in the order that they stand on the page.
let added = Date.now();

function addRule(rules) {
  const list = rules.querySelector("ol");
  const blank = rules.querySelector("template").innerHTML;
  list.insertAdjacentHTML("beforeend", blank.replaceAll("__prefix__", `${rules.dataset.rules}-${added++}`));
  list.lastElementChild.querySelectorAll("[data-spare]").forEach(offerSpares);
  list.lastElementChild.querySelector(".zf-input input").focus();
  return list.lastElementChild;
}

// Fills a part's "add" list with the fields that it may have and does not have yet.
function offerSpares(part) {
  const spares = document.getElementById(part.dataset.spareFrom);
  const list = document.createElement("select");
  list.ariaLabel = spares.dataset.prompt;
  list.add(new Option(spares.dataset.prompt, ""));
  for (const name of part.dataset.spare.split(" ")) {
    if (part.closest("form").elements[part.dataset.prefix + name]) continue;
    const label = name === "tool.NAME" ? spares.dataset.tool : spareField(spares, name).querySelector("label").textContent;
    list.add(new Option(label, name));
  }
  part.querySelector(".zf-spare").replaceChildren(list);
}

function spareField(spares, name) {
  return spares.firstElementChild.content.querySelector(`[name="${name}"]`).closest(".zf-field");
}

function addField(part, spareName) {
  const spares = document.getElementById(part.dataset.spareFrom);
  const field = spareField(spares, spareName).cloneNode(true);
  const [label, input] = [field.querySelector("label"), field.querySelector("input")];
  let name = spareName;
  if (spareName === "tool.NAME") {
    const tool = prompt(spares.dataset.toolPrompt)?.trim().replace(/^tool\./, "");
    if (!tool) return;
    name = `tool.${tool}`;
    label.textContent = label.textContent.replace("NAME", () => tool);
  }
  input.name = part.dataset.prefix + name;
  label.htmlFor = input.id = `id_${input.name}`;
  if (!document.getElementById(input.id)) part.querySelector(".zf-spare").before(field);
  document.getElementById(input.id).focus();
}

document.addEventListener("click", ({ target }) => {
  const rules = target.closest("[data-rules]");
  const rule = target.closest("li");
  if (target.matches("[data-add]")) addRule(rules);
  if (target.matches("[data-remove]")) rule.remove();
  if (target.matches("[data-raise]")) rule.previousElementSibling?.before(rule);
  if (target.matches("[data-uncovered]")) {
    addRule(rules).querySelector("[name$=-when]").value = target.textContent;
    target.remove();
  }
});

document.addEventListener("change", ({ target }) => {
  if (!target.matches(".zf-spare select")) return;
  const part = target.closest("[data-spare]");
  if (target.value) addField(part, target.value);
  offerSpares(part);
});

document.querySelectorAll("[data-spare]").forEach(offerSpares);

addEventListener("load", () => {
  document.querySelector(".zf-editor :is([role=alert], .zf-preview, [autofocus])")?.scrollIntoView({ block: "center" });
});
