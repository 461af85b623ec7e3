"""JSON Schema for editors, with the shorthands that the readers expand."""

from typing import Any

from pydantic import ConfigDict, Field, TypeAdapter

from soc_sim.formats.experiment import ExperimentSettings
from soc_sim.formats.files import Kind
from soc_sim.model.chip.application import Application
from soc_sim.model.chip.generated import GeneratedApplication, GeneratedPlatform
from soc_sim.model.chip.platform import Platform
from soc_sim.model.chip.workload import Workload
from soc_sim.model.cloud.platform import Cloud, GeneratedCloud
from soc_sim.model.cloud.workload import BatchWorkload, Objective
from soc_sim.model.fields import Model
from soc_sim.model.overhead import BlindTo, Overhead

_REFERENCE = {"type": "string", "description": "A bundled name, or a path from this file."}


class SchedulerEntry(Model):
    """Other keys are the scheduler's options."""

    model_config = ConfigDict(extra="allow")
    name: str = Field(description="A bundled name, file.py:Class or package.module:Class.")
    label: str | None = None
    overhead: Overhead | None = None
    blind_to: BlindTo | str = Field((), description="Costs that its estimates leave out.")


class ExperimentFile(ExperimentSettings):
    platform: Platform | GeneratedPlatform | Cloud | GeneratedCloud | str
    workload: Workload | BatchWorkload
    objective: Objective | None = None
    schedulers: list[SchedulerEntry | str] | str


def json_schema(kind: Kind | None) -> dict[str, Any]:
    """The schema of one kind of file, or one that fits all three."""
    application = Application | GeneratedApplication
    models: dict[str | None, Any] = {
        "application": application,
        "platform": Platform | GeneratedPlatform | Cloud | GeneratedCloud,
        "experiment": ExperimentFile,
        None: ExperimentFile | application | Platform | GeneratedPlatform | Cloud | GeneratedCloud,
    }
    schema = TypeAdapter(models[kind]).json_schema()
    definitions = schema.get("$defs", {})
    if samples := definitions.get("Samples"):
        listed = samples["properties"]["samples"]
        samples["properties"]["samples"] = {"anyOf": [listed, {"type": "string"}]}
        samples["properties"]["column"] = {"type": "string", "description": "In that file."}
        definitions["Samples"] = {"anyOf": [samples, listed]}
    if "Workload" in definitions:
        chain = definitions["Chain"]
        definitions["Chain"] = {"anyOf": [chain, chain["properties"]["path"]]}
        app = definitions["AppEntry"]["properties"]["app"]
        app["oneOf"].append(_REFERENCE)
        apps = definitions["Workload"]["properties"]["apps"]
        apps["items"] = {"anyOf": [apps["items"], *app["oneOf"]]}
        app["oneOf"].append({"type": "array", "items": {"anyOf": list(app["oneOf"])}})
        limits = definitions["Sizing"]["properties"]["constraints"]
        limits["additionalProperties"] = {
            "anyOf": [limits["additionalProperties"], {"type": "number"}]
        }
        batches = definitions["BatchWorkload"]["properties"]["batches"]["anyOf"]
        batches[0]["items"] = {"anyOf": [batches[0]["items"], _REFERENCE]}
        batches.append(_REFERENCE)
        definitions["Arrivals"]["properties"]["file"]["anyOf"].append(_REFERENCE)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **_overlapping(schema)}


def _overlapping(schema: Any) -> Any:
    """A value may fit two forms, as bounds also fit a mapping of PE types."""
    if isinstance(schema, dict):
        return {"anyOf" if key == "oneOf" else key: _overlapping(v) for key, v in schema.items()}
    return list(map(_overlapping, schema)) if isinstance(schema, list) else schema
