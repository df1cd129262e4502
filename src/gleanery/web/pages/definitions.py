"""The pages of saved definitions, and those that offer a mended one."""

import difflib
import itertools

from fastapi import Request
from fastapi.responses import Response

from gleanery.model.request import Json
from gleanery.web import api
from gleanery.web.job_forms import FORMS
from gleanery.web.rendering import render
from gleanery.web.routing import RunId, SlowHelperDep, SupervisorDep, page_router

router = page_router()


@router.get("/definitions")
def definitions(request: Request, supervisor: SupervisorDep) -> Response:
    return render(request, "definitions/list.html", definitions=api.definitions.list_definitions(supervisor))


@router.get("/definitions/{name}")
def definition(request: Request, supervisor: SupervisorDep, name: str) -> Response:
    saved = api.definitions.get_definition(supervisor, name)
    changes = {
        new["version"]: _differences(old["order"], new["order"])
        for new, old in itertools.pairwise(saved["versions"])
    }
    return render(
        request, "definitions/definition.html", saved=saved, text=as_text(saved["order"]), changes=changes
    )


@router.get("/runs/{run}/mend")
def mend_run(request: Request, supervisor: SupervisorDep, helper: SlowHelperDep, run: RunId) -> Response:
    mendings = api.definitions.mend_run(supervisor, helper, run)
    return render(
        request,
        "definitions/mend.html",
        mendings=mendings,
        run=api.runs.get_run(supervisor, run),
        region=None,
    )


@router.get("/regions/{region}/mend")
def mend_region(request: Request, supervisor: SupervisorDep, helper: SlowHelperDep, region: str) -> Response:
    mendings = api.definitions.mend_region(supervisor, helper, region)
    run = api.runs.get_run(supervisor, mendings[0]["run"])
    return render(request, "definitions/mend.html", mendings=mendings, run=run, region=region)


def as_text(order: Json) -> str:
    """Return a submission as a user reads it: a line for each setting, and then its definition's own text."""
    text = FORMS[order["job"]].text(order) if order["job"] in FORMS else ""
    settings = {
        key: "\n  ".join(value if isinstance(value, list) else str(value).splitlines())
        for key, value in order.items()
        if value not in (None, "", []) and key not in ("job", "definitions", "definition", "config", "spec")
    }
    return "\n".join([*(f"{key}: {value}" for key, value in settings.items()), "", text]).strip()


def _differences(old: Json, new: Json) -> list[str]:
    """Return the lines that a version has removed and added, each after a minus or a plus."""
    lines = difflib.unified_diff(as_text(old).splitlines(), as_text(new).splitlines(), n=0)
    return [line for line in itertools.islice(lines, 2, None) if not line.startswith("@@")]
