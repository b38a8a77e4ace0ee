"""JUnit XML: a suite for each file, with a case for the file and one for each line that fails."""

from itertools import groupby
from typing import TextIO
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from wirevet.model.health import Health
from wirevet.model.verdicts import StreamVerdict
from wirevet.reports.listing import ListingReport
from wirevet.reports.report import LocatedFinding
from wirevet.reports.styling import tally
from wirevet.text.quoting import printable


class JUnitReport(ListingReport):
    def __init__(self, out: TextIO, fail_on: str = "error") -> None:
        super().__init__(out, fail_on)
        self._failing_files: set[str] = set()

    def finding(self, located: LocatedFinding) -> None:
        super().finding(located)
        if located.fails:
            self._failing_files.add(located.file)

    def finish(self, health: Health) -> None:
        root = Element("testsuites", name="wirevet")
        root.extend([self._suite(file, verdict) for file, verdict in self.files])
        for count in ("tests", "failures", "errors"):
            root.set(count, str(sum(int(suite.attrib[count]) for suite in root)))
        indent(root)
        self.out.write(f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n')

    def _suite(self, file: str, verdict: StreamVerdict) -> Element:
        name, listed = printable(file), [each for each in self.listed if each.file == file]
        suite = Element("testsuite", name=name)
        classname = verdict.contract or "wirevet"
        whole = SubElement(suite, "testcase", classname=classname, name=name)
        failing = [each for each in listed if each.fails]
        for line, group in groupby(
            sorted(failing, key=lambda each: each.line or 0), lambda each: each.line
        ):
            case = (
                SubElement(suite, "testcase", classname=classname, name=f"{name}:{line}")
                if line
                else whole
            )
            _fail(case, list(group))
        if file in self._failing_files and not failing:
            SubElement(
                whole, "failure", message="failed, but earlier files used up the limit on findings"
            )
        notes = [tally(verdict.counts), *(_line(each) for each in listed if not each.fails)]
        if self.omitted:
            notes.append(f"{self.omitted:,} more findings of this run are not listed")
        SubElement(whole, "system-out").text = "\n".join(notes)
        failures = len(suite.findall("testcase/failure"))
        suite.attrib |= {
            "tests": str(len(suite)),
            "failures": str(failures),
            "errors": "0",
            "skipped": "0",
        }
        return suite


def _fail(case: Element, findings: list[LocatedFinding]) -> None:
    # The last error is the most specific: a general one, such as a count of fields, comes first.
    lead = next(
        (each for each in reversed(findings) if each.finding.severity == "error"), findings[0]
    )
    failure = SubElement(case, "failure", type=lead.finding.code, message=lead.sentence)
    failure.text = "\n".join(map(_line, findings))


def _line(located: LocatedFinding) -> str:
    where = printable(located.file) + (f":{located.line}" if located.line else "")
    return f"{where}: {located.finding.severity} {located.finding.code}: {located.sentence}"
