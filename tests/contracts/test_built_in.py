"""Built-in contracts are read lazily and unchecked, which must change nothing."""

import json
import subprocess
import sys
from contextlib import suppress

from support import ROOT, solve
from wirevet.authoring.examples.reading import read_examples
from wirevet.contracts.built_in import built_in
from wirevet.contracts.catalog import Catalog
from wirevet.contracts.loading.folders import read_folder
from wirevet.contracts.selector import holds


def test_they_are_what_the_checked_way_of_reading_gives():
    written = {each.name: each for each in read_folder(ROOT / "schemas")}
    assert list(written) == list(built_in())
    as_own = Catalog([ROOT / "schemas"])
    assert as_own.names == Catalog().names
    for name in as_own.names:
        assert as_own.entry(name).definition.data == built_in()[name].definition.data


def test_the_order_of_detection_changes_no_outcome():
    selector, seen = Catalog().choose(None), set()
    assert selector.detection_order != selector.candidates
    for entry in selector.candidates:
        for example in read_examples(entry.definition):
            for line in example.data.splitlines():
                with suppress(ValueError):
                    message = json.loads(line.removeprefix(b"data:"))
                    by_name = (x.contract for x in selector.candidates if holds(x.detect, message))
                    found = selector.detect(message)
                    assert found is next(by_name, None), line
                    seen.add(found and found.name)
    assert len(seen) > 15


def test_a_solve_is_checked_without_reading_the_other_contracts():
    program = f"""
import wirevet
from wirevet.contracts.built_in import built_in
wirevet.check_stream({json.dumps(solve()).encode()!r})
print(*(name for name, each in built_in().items() if "definition" in vars(each)))
"""
    assert subprocess.check_output([sys.executable, "-c", program]).split() == [b"solver.complete"]


def test_an_override_leaves_the_order_of_detection_alone():
    overridden = Catalog(overrides={"llm.qwen-code": {"severity": {"invalid_json": "warning"}}})
    orders = [
        [each.name for each in catalog.choose(None).detection_order]
        for catalog in (Catalog(), overridden)
    ]
    assert overridden.entry("llm.qwen-code").definition.overridden_in
    assert orders[0] == orders[1]
