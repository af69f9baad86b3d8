"""Renders a report as one self-contained HTML document, with no script and no external resource."""

import re
from functools import partial
from importlib.metadata import version
from itertools import groupby
from operator import attrgetter

from hubbub import formatting
from hubbub.rendering.html.charts import build_timeline_chart
from hubbub.rendering.html.environment import render_template
from hubbub.rendering.html.summary import summarize_document, summarize_keyword
from hubbub.services.report_document import ALERT_COUNT, ReportDocument

MAX_QUOTE_LENGTH = 240
MAX_TITLE_KEYWORDS = 3
THEME_COUNT = 8
SEGMENT_NAMES = {
    "regular": "Regular users",
    "opinion_leader": "Opinion leaders",
    "professional": "Professionals",
    "unknown": "Followers unknown",
}


def format_report_title(document: ReportDocument) -> str:
    mention_filter, keywords = document.mention_filter, [s.keyword for s in document.sections]
    projects = {
        section.total.get("project", mention_filter.project) for section in document.sections
    }
    if len(projects) == 1 and not mention_filter.keywords and (project := projects.pop()):
        return str(project)
    return formatting.format_list(keywords, MAX_TITLE_KEYWORDS)


def render_report(document: ReportDocument) -> str:
    tz = document.mention_filter.tz
    return render_template(
        "report.html",
        document=document,
        title=format_report_title(document),
        summary=summarize_document(document),
        rankings={
            project: list(ranking)
            for project, ranking in groupby(document.ranking, key=attrgetter("project"))
        },
        notes=_group_notes(document),
        version=version("hubbub"),
        segment_names=SEGMENT_NAMES,
        theme_count=THEME_COUNT,
        alert_count=ALERT_COUNT,
        summarize_keyword=summarize_keyword,
        build_chart=partial(build_timeline_chart, tz=tz),
        format_time=partial(formatting.format_timestamp, tz=tz),
        format_count=formatting.format_count,
        format_duration=formatting.format_duration,
        format_list=formatting.format_list,
        format_net=formatting.format_net,
        format_percent=formatting.format_percent,
        format_number="{:,}".format,
        format_quote=_format_quote,
        is_web_url=_is_web_url,
    )


def _group_notes(document: ReportDocument) -> dict[str, list[str]]:
    """Map each note to the keywords that have it."""
    notes: dict[str, list[str]] = {}
    for section in document.sections:
        for note in section.notes:
            notes.setdefault(note, []).append(section.keyword)
    return notes


def _format_quote(text: str) -> str:
    return formatting.truncate_text(formatting.replace_control_characters(text), MAX_QUOTE_LENGTH)


def _is_web_url(url: str | None) -> bool:
    return bool(url and re.match("https?://", url, re.IGNORECASE))
