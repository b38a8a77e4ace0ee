// The commands that would feed a service that has had no message yet.

import { address } from "../core/address.js";
import { h, lines } from "../core/dom.js";
import { BASE } from "../core/service.js";
import { link, section } from "./basics.js";

const MESSAGE = `'{"hindsight_credit": 0.12}'`;

export function welcome({ needs_token: needsToken, grpc_port: port }) {
  const url = `${BASE.href.replaceAll("'", "%27")}v1/validate?source=first-try`;
  const bearer = needsToken ? ' -H "Authorization: Bearer $WIREVET_TOKEN"' : "";
  const tls = location.protocol === "https:" ? " --tls" : "";
  const server = `--server '${location.hostname}:${port}'${tls}`;
  const step = (what, command) => h("li.row", h("p", what), h("pre", lines(command)));
  return section(
    "Send it something",
    {},
    h(
      "ul.card",
      needsToken && step("First set a token that may write:", "export WIREVET_TOKEN=…"),
      step("One message over HTTP:", `curl${bearer} --data-binary ${MESSAGE} '${url}'`),
      step("The same over gRPC:", `echo ${MESSAGE} | wirevet send ${server} --source first-try`),
      step("A file of your own:", `wirevet send ${server} --source my-producer FILE`),
    ),
    h(
      "p.hint",
      "The contract is detected. To see a verdict without recording it, ",
      link(address("check"), "paste a message"),
      ".",
    ),
  );
}
