"""What each kind of receiver is sent. No I/O."""

import base64
import hmac
import html
from collections.abc import Sequence
from typing import Any

from wirevet.model.health import RANK, Level
from wirevet.model.incidents import Notification
from wirevet.reports.incidents import explanation, headline
from wirevet.server.notify.settings import ALERT_LIFE_SECONDS, Receiver
from wirevet.text.quoting import printable
from wirevet.text.times import timestamp

_SEVERITIES = {"amber": "warning", "red": "critical"}
_SLACK_ICONS = {"amber": "🟠", "red": "🔴"}
_SLACK_CHARACTERS = 3000
_TEST_ALERT_SECONDS = 120


def payload(receiver: Receiver, notes: Sequence[Notification], page: str, now: float) -> Any:
    """Only Alertmanager takes more than one. `page` is the status page's URL, if it is known."""
    if receiver.kind == "alertmanager":
        return [alert for each in notes for alert in _alerts(each, receiver, page, now)]
    [note] = notes
    return _slack(note, page) if receiver.kind == "slack" else _webhook(note, page)


def signature_headers(id: str, now: float, body: bytes, secret: bytes) -> dict[str, str]:
    """As in Standard Webhooks. The time is the attempt's, or a late retry would be refused."""
    headers = {"webhook-id": id, "webhook-timestamp": str(int(now))}
    if secret:
        digest = hmac.digest(secret, f"{id}.{int(now)}.".encode() + body, "sha256")
        headers["webhook-signature"] = f"v1,{base64.b64encode(digest).decode()}"
    return headers


def _link(note: Notification, page: str) -> str | None:
    if not page:
        return None
    return f"{page}/" if note.is_test else f"{page}/#/incidents/{note.incident.id}"


def _summary(note: Notification) -> str:
    prefix = "Test: " if note.is_test else "Reminder: " if note.is_reminder else ""
    return prefix + headline(note.incident)


def _webhook(note: Notification, page: str) -> dict[str, Any]:
    return {
        "type": note.event,
        "timestamp": timestamp(note.at),
        "data": note.incident.to_dict(),
        "id": note.id,
        "summary": _summary(note),
        "url": _link(note, page),
        "reminder": note.is_reminder,
        "test": note.is_test,
    }


def _slack(note: Notification, page: str) -> dict[str, Any]:
    """A producer's words go only where Slack reads no markup, mention or link."""
    incident = note.incident
    icon = "✅" if incident.resolution == "recovered" else "⚪"
    title = f"{icon if incident.resolution else _SLACK_ICONS[incident.level]} {_summary(note)}"
    footer = f"wirevet incident {incident.id}"
    if link := _link(note, page):
        footer = f"<{_slack_text(link)}|{footer}>"
    texts = [_slack_text(each) for each in (title, "\n".join(explanation(incident))) if each]
    sections = [{"type": "plain_text", "text": each, "emoji": False} for each in texts]
    return {
        "text": texts[0],
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
        "blocks": [
            *({"type": "section", "text": each} for each in sections),
            {"type": "context", "elements": [{"type": "mrkdwn", "text": footer}]},
        ],
    }


def _slack_text(text: str) -> str:
    escaped = html.escape(text, quote=False)
    return escaped if len(escaped) <= _SLACK_CHARACTERS else escaped[: _SLACK_CHARACTERS - 1] + "…"


def _alerts(note: Notification, receiver: Receiver, page: str, now: float) -> list[dict[str, Any]]:
    """The level is a label, so a change of level ends one alert and starts another."""
    incident, before = note.incident, note.previous_level

    def alert(level: Level, ends_at: float) -> dict[str, Any]:
        labels = {
            "alertname": printable(incident.indicator),
            "service": "wirevet",
            "source": printable(incident.source),
            "indicator": printable(incident.indicator),
            "level": level,
            "severity": _SEVERITIES[level],
            "incident": incident.id,
        }
        texts = {"summary": headline(incident), "description": "\n".join(explanation(incident))}
        link = _link(note, page)
        return {
            "labels": labels,
            "annotations": texts,
            "startsAt": timestamp(incident.opening.at),
            "endsAt": timestamp(max(ends_at, incident.opening.at)),
            **({"generatorURL": link} if link else {}),
        }

    least = RANK[receiver.subscription.level]
    fires = not incident.resolution and RANK[incident.level] >= least
    ends = before and RANK[before] >= least and not note.is_reminder
    ended = [alert(before, note.at)] if before and ends else []
    life = _TEST_ALERT_SECONDS if note.is_test else ALERT_LIFE_SECONDS
    return ended + ([alert(incident.level, now + life)] if fires else [])
