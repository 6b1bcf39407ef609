// The set-ups follow a choice at once, so that none is copied with the model of the choice before.
const choices = document.getElementById("choices");
choices.querySelector("button").hidden = true;
choices.addEventListener("change", () => {
  choices.action = `#${document.querySelector(".setup[open] code")?.id ?? ""}`;
  choices.submit();
});

const wanted = document.getElementById(location.hash.slice(1))?.closest(".setup");
if (wanted) wanted.open = true;
