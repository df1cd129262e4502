"""The app's HTML pages, with a module for each area. Each page shows what the API returns."""

from gleanery.web.pages import (
    access,
    archives,
    definitions,
    evidence,
    health,
    home,
    runs,
    schedules,
    starting,
)
from gleanery.web.routing import page_router

router = page_router()
# Starting comes before runs, whose route /runs/{run} would take /runs/new.
for _area in (home, access, starting, runs, definitions, schedules, health, evidence, archives):
    router.routes.extend(_area.router.routes)
