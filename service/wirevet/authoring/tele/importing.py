"""One import, from records and a mapping to the contract's files."""

import json
from itertools import groupby

from wirevet.authoring.tele import contract
from wirevet.authoring.tele.documents import Record
from wirevet.authoring.tele.gauges import read_gauges
from wirevet.authoring.tele.places import EventPath, MappingEntry, resolve, targets, why_unknown
from wirevet.authoring.tele.review import review
from wirevet.authoring.tele.schema import build_schema
from wirevet.authoring.tele.suggestions import SampleLog, Suggestion, suggest, unseen
from wirevet.contracts.loading.definition import FILE_NAME
from wirevet.model.errors import WirevetError


class TeleImport:
    """Builds a contract's files from TELE records and a mapping of fields to events."""

    def __init__(self, records: list[Record], mapping: list[MappingEntry]) -> None:
        self.records = records
        by_record = groupby(read_gauges(records), lambda gauge: gauge.record.id)
        self.gauges = {number: list(gauges) for number, gauges in by_record}
        self.review_notes = {number: review(gauges) for number, gauges in self.gauges.items()}
        self.places = resolve(mapping, records)
        self.suggestions: list[Suggestion] = []
        # The mapping may well hold lines for records that are left out this time.
        self.warnings = [why_unknown(x, records) for x in mapping if not targets(x, records)]
        self._added: list[MappingEntry] = []

    def map(self, entry: MappingEntry) -> None:
        if not (found := targets(entry, self.records)):
            raise WirevetError(why_unknown(entry, self.records))
        if new := [(field, place) for field, place in found if place not in self.places[field]]:
            self._added.append(entry)
        for field, place in new:
            self.places[field].append(place)

    def learn(self, samples: list[SampleLog], *, accept: bool) -> None:
        """Suggest paths from samples. With `accept`, map each unmapped field to an exact name
        match.
        """
        for each in suggest(self.records, self.places, samples):
            if accept and each.has_same_name and not self.places[each.field]:
                self.map(MappingEntry(each.key, each.place, "--accept"))
            else:
                self.suggestions.append(each)
        for field, place in unseen(self.places, samples):
            self.warnings.append(f"{field.name} is mapped to {place}, which no sample has")

    def mapping_lines(self) -> list[str]:
        offers = [f"# {x.key} = {x.place}  # {x.field.key}: {x.reason}" for x in self.suggestions]
        return [*map(str, self._added), *offers]

    def files(self, name: str) -> dict[str, str]:
        places = {field: list(mapped) for field, mapped in self.places.items()}
        for record in self.records:
            for field in record.fields if record.group else ():
                places[field].append(EventPath((record.group, field.key)))
        for field, own in places.items():
            own += [x for x in places[field.sibling] if x not in own] if field.sibling else []
        every_gauge = [gauge for each in self.gauges.values() for gauge in each]
        blocks = list(contract.head(name, self.records, every_gauge, places))
        for number, gauges in self.gauges.items():
            blocks += contract.section(gauges, self.review_notes[number], places)
        schema = json.dumps(build_schema(places), indent=2, ensure_ascii=False)
        return {FILE_NAME: "\n\n".join(blocks) + "\n", contract.SCHEMA_FILE: schema + "\n"}
