"""The health check and the Prometheus endpoint."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from hubbub.errors import HubbubError
from hubbub.services.trends import get_change_token
from hubbub.web.dependencies import ContextDependency
from hubbub.web.metrics import MetricsCollector

router = APIRouter(tags=["status"])


@router.get("/healthz", name="health")
def check_health(context: ContextDependency, response: Response) -> dict[str, str]:
    """200 if the database responds, else 503. It needs no token, so it reports no cause."""
    try:
        get_change_token(context)
    except HubbubError:
        response.status_code = 503
        return {"status": "database unavailable"}
    return {"status": "ok"}


@router.get("/metrics", name="metrics", response_class=Response)
def get_metrics(context: ContextDependency) -> Response:
    """Gauges in Prometheus's text format."""
    return Response(generate_latest(MetricsCollector(context)), media_type=CONTENT_TYPE_PLAIN_0_0_4)
