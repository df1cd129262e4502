"""The first files of a project, and of a region."""

import difflib
import json
import re
import string
from pathlib import Path

from gleanery.inputs.suggestions import suggest
from gleanery.inputs.yaml_loader import Yaml
from gleanery.jobs.ingest.definitions.project import REGIONS, SCHEMAS, SETTINGS, SHIPPED, VENDORS, Project
from gleanery.jobs.ingest.definitions.region import open_variables
from gleanery.model.errors import InputError
from gleanery.model.settings import user_agent
from gleanery.workspace.folder import disk_errors

DEFAULT_SCHEMA = "jail"

_TEMPLATES = Path(__file__).parent / "templates"


def scaffold(
    folder: Path, region: str | None, vendor: str | None, schema: str | None, contact: str | None
) -> list[Path]:
    """Write what a new project, schema or region needs, and return the files. No file is overwritten."""
    user_agent(contact)  # this refuses a contact that is no address
    if region and not re.fullmatch(r"\w[\w.-]*", region := region.lower()):
        raise InputError(f"{region!r} is not a plain name for a region. Use letters, digits, - and _.")
    if schema is not None and not re.fullmatch(r"[^\W\d][\w-]*", schema := schema.lower()):
        raise InputError(f"{schema!r} is not a plain name for a schema. Use letters, digits, - and _.")
    if vendor and not region:
        raise InputError("--vendor is for a region. Name the region after the folder.")
    files, project = {}, Project(folder)
    with disk_errors(folder):
        if not (folder / REGIONS).is_dir():
            schema = schema or DEFAULT_SCHEMA
            quoted = json.dumps(contact) if contact else ""
            files[f"{SETTINGS}.yaml"] = _filled("project", contact=quoted, schema=schema)
        if schema:
            path = project.names(SCHEMAS).get(schema, f"{SCHEMAS}/{schema}.yaml")
            if not (folder / path).exists():
                files[path] = _schema(schema, project)
        project.texts |= {path: text for path, text in files.items() if not (folder / path).exists()}
        if region:
            if known := project.names(REGIONS).get(region):
                raise InputError(f"{folder / known}: is there already. Edit it, or choose another name.")
            files[f"{REGIONS}/{region}.yaml"] = _region(project, region, vendor, schema)
        if not files:
            raise InputError(f"{folder}: is a project already. To add a region, name it after the folder.")
        for kind in (SCHEMAS, VENDORS, REGIONS):
            (folder / kind).mkdir(parents=True, exist_ok=True)
        new = {folder / path: text for path, text in files.items() if not (folder / path).exists()}
        for file, text in new.items():
            file.write_text(text, encoding="utf-8")
    return list(new)


def _schema(name: str, project: Project) -> str:
    """Return the text of a schema that ships with gleanery, or a start for one of the user's own."""
    shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.yaml"))}
    if name in shipped:
        return shipped[name].read_text(encoding="utf-8")
    if near := difflib.get_close_matches(name, project.names(SCHEMAS), n=1, cutoff=0.75):
        raise InputError(
            f'there is no schema {name!r}. Did you mean "{near[0]}"? '
            "To start one of your own, give it a name that is less like that."
        )
    return _filled("schema", entity=re.sub(r"(?<=[^isue])s$", "", name.replace("-", "_")))


def _pages(project: Project, schema: str) -> str:
    """Return the pages of a region that has no vendor, with the fields of its schema."""
    if (SHIPPED / f"{schema}.yaml").exists() and (_TEMPLATES / f"{schema}.yaml").exists():
        return _filled(schema)
    path = project.names(SCHEMAS).get(schema, f"{SCHEMAS}/{schema}.yaml")
    entities = _child(_file(project, path), "entities")
    fields = _child(next(iter(entities.mapping().values()), None) if entities else None, "fields")
    headings = {name: name.replace("_", " ").capitalize() for name in (fields.mapping() if fields else ())}
    lines = "\n".join(f"      {name}: {{column: {heading}}}" for name, heading in headings.items())
    return _filled("other", heading=next(iter(headings.values()), "Number"), fields=lines)


def _file(project: Project, path: str) -> Yaml | None:
    """Return a file that the project has, or is about to get."""
    return project.yaml(path) if path in project.texts or (project.folder / path).exists() else None


def _child(node: Yaml | None, key: str) -> Yaml | None:
    children = node.mapping().items() if node else ()
    return next((child for name, child in children if name.lower() == key and child.value is not None), None)


def _region(project: Project, code: str, vendor: str | None, schema: str | None) -> str:
    name = re.sub(r"[_-]+", " ", code).title()
    setting = _child(_file(project, f"{SETTINGS}.yaml"), "schema")
    default = setting.text().lower() if setting else None
    schema_line = f"schema: {schema}\n" if schema and schema != default else ""
    if vendor is None:
        return (
            schema_line + _filled("region", name=name) + _pages(project, schema or default or DEFAULT_SCHEMA)
        )
    if (vendor := vendor.lower()) not in (known := project.names(VENDORS)):
        fix = suggest(vendor, known) if known else "Put its file there, or leave out --vendor."
        raise InputError(f"{project.folder / VENDORS}: holds no vendor {vendor!r}. {fix}")
    variables = "".join(f"\n  {variable}:" for variable in open_variables(project, known[vendor]))
    return (
        f"extends: {vendor}\n{schema_line}"
        + _filled("region", name=name)
        + (f"vars:{variables}\n" if variables else "")
    )


def _filled(template: str, **values: str) -> str:
    text = (_TEMPLATES / f"{template}.yaml").read_text(encoding="utf-8")
    return string.Template(text).safe_substitute(values)
