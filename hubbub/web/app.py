"""Assembles the ASGI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from anyio import to_thread
from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.types import ASGIApp

from hubbub.errors import HubbubError
from hubbub.services.context import Context
from hubbub.services.uploads import UploadManager
from hubbub.web.assets import mount_assets
from hubbub.web.auth import Authenticator
from hubbub.web.errors import handle_hubbub_error, handle_unexpected_error, handle_validation_error
from hubbub.web.jobs import JobRunner
from hubbub.web.middleware import SecurityMiddleware
from hubbub.web.routes import (
    analytics,
    exclusions,
    feeds,
    keywords,
    labels,
    monitoring,
    posts,
    rescoring,
    session,
    status,
    themes,
    tuning,
    uploads,
)
from hubbub.web.settings import DashboardSettings

API_ROUTERS = (
    analytics.router,
    exclusions.router,
    feeds.router,
    keywords.router,
    labels.router,
    posts.router,
    rescoring.router,
    session.router,
    status.router,
    tuning.router,
    uploads.router,
    themes.router,
)
# Smaller than the connection pool, so that a live source in the same process can always write.
MAX_CONCURRENT_REQUESTS = 8


def create_app(context: Context, settings: DashboardSettings, bind_address: str) -> ASGIApp:
    settings.validate_bind_address(bind_address)
    app = FastAPI(
        title="Hubbub",
        version=version("hubbub"),
        description="Errors are JSON objects whose `detail` names the cause and the fix.",
        docs_url=None,  # FastAPI's viewers load their scripts from another host
        redoc_url=None,
        lifespan=_run_lifespan,
        exception_handlers={
            HubbubError: handle_hubbub_error,
            RequestValidationError: handle_validation_error,
            Exception: handle_unexpected_error,
        },
    )
    app.state.context = context
    app.state.upload_manager = UploadManager(context)
    app.state.job_runner = JobRunner()
    app.state.authenticator = Authenticator(context, settings.token)
    for router in API_ROUTERS:
        app.include_router(router, prefix="/api")
    app.include_router(monitoring.router)
    mount_assets(app)
    return SecurityMiddleware(app, settings, bind_address, app.state.authenticator)


@asynccontextmanager
async def _run_lifespan(app: FastAPI) -> AsyncIterator[None]:
    to_thread.current_default_thread_limiter().total_tokens = MAX_CONCURRENT_REQUESTS
    with app.state.upload_manager:
        yield
