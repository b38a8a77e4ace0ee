"""Rendering field coverage as text."""

from wirevet.model.coverage import COVERAGE_CODES, ContractCoverage
from wirevet.reports.styling import Painter, plural
from wirevet.text.quoting import excerpt

_SHOWN = 40


def render_coverage(result: ContractCoverage, paint: Painter) -> str:
    lines = [
        paint(f"Coverage of {result.contract}", bold=True)
        + f" ({plural(result.messages, 'message')})"
    ]
    for code, title in COVERAGE_CODES.items():
        # A field that looks like a typo of a declared one comes first.
        findings = sorted(
            (f for f in result.findings if f.code == code),
            key=lambda f: ("?" not in f.message, f.severity == "info"),
        )
        if not findings:
            continue
        paths = [excerpt(each.path, 80) for each in findings[:_SHOWN]]
        lines.append(f"  {paint(title, findings[0].severity)} ({len(findings):,})")
        for path, finding in zip(paths, findings, strict=False):
            lines.append(f"    {path.ljust(max(map(len, paths)))}  {paint.dim(finding.message)}")
        if len(findings) > _SHOWN:
            lines.append(f"    and {len(findings) - _SHOWN:,} more; --format json lists them")
    if not result.findings:
        lines.append("  every declared field arrived with a value, and no other field did")
    if not result.complete:
        lines.append("  there were too many distinct fields to follow them all")
    return "\n".join(lines) + "\n\n"
