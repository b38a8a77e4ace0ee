import { outcome } from "../parts/actions.js";
import { byline, heading } from "../parts/basics.js";
import { pagedList } from "../parts/lists.js";
import { muteForm, muteRow } from "../parts/mutes.js";

export const mutes = {
  title: "Mutes",
  feed: "mutes",
  draw: (answer) => [
    heading("Mutes"),
    byline("What is muted keeps its level, sends nothing, and is left out of the overall level."),
    muteForm("Add a mute"),
    outcome(),
    pagedList(answer, "mute", muteRow, "Nothing is muted."),
  ],
};
