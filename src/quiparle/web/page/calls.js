const token = new URLSearchParams(location.search).get("token");

function address(path, query = {}) {
  return `${path}?${new URLSearchParams({ token, ...query })}`;
}

async function answer(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("quiparle has stopped; run `quiparle serve` again and open the address that it prints");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export async function call(name, body = {}) {
  const options = {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(body),
  };
  return (await answer(address(`api/${name}`), options)).json();
}

/** Emits "change" whenever the page has changed the library. */
export const library = Object.assign(new EventTarget(), { changes: 0 });

export async function change(name, body) {
  const result = await call(name, body);
  library.changes++;
  library.dispatchEvent(new Event("change"));
  return result;
}

/** Give the player a recording's sound. If it cannot be played, `onfail` is told why. */
export function loadSound(player, id, onfail) {
  const converted = address(`sound/${id}`, { converted: 1 });
  player.addEventListener("failed", () =>
    answer(converted, { headers: { range: "bytes=0-0" } }).then(
      () => onfail(new Error("the sound was interrupted; reload the page")),
      onfail,
    ),
  );
  player.load(address(`sound/${id}`), converted);
}
