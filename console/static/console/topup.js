for (const button of document.querySelectorAll("[data-amount]")) {
  button.parentElement.hidden = false;
  button.addEventListener("click", () => (button.form.amount.value = button.dataset.amount));
}

// An expired order is still watched, since a payment that was under way is credited all the same.
const SECONDS_BETWEEN_LOOKS = { pending: 2, expired: 15, mismatched: 15 };

function watchOrder() {
  const order = document.getElementById("order");
  const seconds = SECONDS_BETWEEN_LOOKS[order?.dataset.status];
  if (seconds) setTimeout(() => look(order).catch(() => {}).then(watchOrder), seconds * 1000);
}

async function look(order) {
  if (document.hidden) return;
  const response = await fetch(`?seen=${order.dataset.status}`, { signal: AbortSignal.timeout?.(10000) });
  if (response.redirected) return location.reload(); // signed out
  if (response.status !== 200) return;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  order.replaceWith(page.getElementById("order"));
}

watchOrder();
