"""Routes for labeling the random sample."""

from dataclasses import replace

from fastapi import APIRouter
from pydantic import BaseModel, Field

from hubbub.posts import Segment
from hubbub.services import labeling
from hubbub.web.dependencies import ContextDependency, KeywordFilter
from hubbub.web.routes.posts import PostKey

router = APIRouter(tags=["labels"])


class Draw(BaseModel):
    count: int = Field(1, ge=1, le=200)
    segment: Segment | None = None


class Answer(PostKey):
    answer: labeling.Answer | None = Field(description="Null removes the answer.")


@router.post("/labels/next", name="next_posts")
def draw_questions(
    context: ContextDependency, mention_filter: KeywordFilter, draw: Draw
) -> list[labeling.Question]:
    """The next unanswered posts of the random sample, which is drawn or extended as needed."""
    return labeling.draw_questions(
        context, replace(mention_filter, segment=draw.segment), draw.count
    )


@router.post("/labels", name="answer", status_code=204)
def record_label(context: ContextDependency, label: Answer) -> None:
    """Record the answer for a drawn post."""
    labeling.record_label(context, label.keyword, label.platform, label.post_id, label.answer)


@router.get("/labels/status")
def get_labeling_status(
    context: ContextDependency, mention_filter: KeywordFilter, segment: Segment | None = None
) -> labeling.LabelingStatus:
    """The sample's own period and figures, and the labels needed to extend it to this period."""
    return labeling.get_labeling_status(context, replace(mention_filter, segment=segment))
