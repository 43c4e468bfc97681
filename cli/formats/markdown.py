"""Markdown, for a pull request's comment or a job's summary."""

from circuit_review.core.report.markdown import markdown_report
from circuit_review.core.report.subject import Subject

from .places import repository_path


def render(results: list[Subject]) -> str:
    return markdown_report([each._replace(path=repository_path(each)) for each in results])
