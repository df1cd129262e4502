"""The JSON API, with a module for each area. The pages show what it returns, and their forms post to it."""

from fastapi import APIRouter

from gleanery.web.api import archives, definitions, drafts, evidence, health, records, runs, schedules, tokens

router = APIRouter()
# Definitions come before runs, whose route /runs/{run}/{action} would take /runs/{run}/definition.
for _area in (definitions, drafts, runs, schedules, health, records, evidence, archives, tokens):
    router.routes.extend(_area.router.routes)
