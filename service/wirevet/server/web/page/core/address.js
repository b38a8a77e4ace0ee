// The address of a view: #/KIND/NAME?parameters

export function address(kind, name = "", parameters = {}) {
  const query = queryOf(parameters);
  return `#/${kind}${name === "" ? "" : `/${encodeURIComponent(name)}`}${query && `?${query}`}`;
}

export function queryOf(parameters) {
  return String(new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)));
}

export function current() {
  const [, kind, name, query] = location.hash.match(/^#?\/?([^/?]*)\/?([^?]*)\??(.*)$/);
  const parameters = Object.fromEntries(new URLSearchParams(query));
  try {
    return { kind, name: decodeURIComponent(name), parameters };
  } catch {
    return { kind, name, parameters };
  }
}

/** This view's address, with some parameters changed. */
export function here(changes) {
  const { kind, name, parameters } = current();
  return address(kind, name, { ...parameters, ...changes });
}
