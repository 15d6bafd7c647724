"""The description of a job, shared by YAML files, the operators and the command's flags."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from tdne_ops.config.base import Name, Settings
from tdne_ops.config.execution import ExecutionSettings
from tdne_ops.config.job_file import read_job_file
from tdne_ops.config.model import ModelSettings
from tdne_ops.config.output import OutputSettings
from tdne_ops.config.prediction import PredictionSettings
from tdne_ops.config.source import SourceSettings
from tdne_ops.errors import InputError

KEYS_EXCLUDED_BY_QUERY = (
    "relationship_types",
    "relationship_weight_property",
    "target_relationship_type",
)


# Pydantic lists the fields of the last base class first.
class Job(OutputSettings, PredictionSettings, ExecutionSettings, ModelSettings, SourceSettings):
    """A validated, immutable job. Each key of a job file is a keyword argument and an attribute."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: Annotated[Name, Field(max_length=250)] = "tdne"
    """The owner of the results. It defaults to the DAG's id or the job file's stem."""
    runs_path: str = "tdne-runs"
    """A directory, or a URI like s3://bucket/runs. In Airflow, the default is in its home."""
    dry_run: bool = False
    """Count what would be created, changed and removed, and write nothing to Neo4j."""
    force: bool = False
    """Write even if the run fails the quality gate."""

    @field_validator("runs_path", mode="before")
    @classmethod
    def _convert_path_to_text(cls, value: Any) -> Any:
        return str(value) if isinstance(value, Path) else value

    @model_validator(mode="after")
    def _check_query_conflicts(self) -> Self:
        for key in KEYS_EXCLUDED_BY_QUERY:
            if self.query is not None and getattr(self, key):
                raise InputError(f"{key} has no effect on your own query. Remove one of the two.")
        return self

    @classmethod
    def load(
        cls, file: str | Path | None, settings: Mapping[str, Any], defaults: Mapping[str, Any] = {}
    ) -> Self:
        """Build a job from a YAML file and other settings.

        Parameters
        ----------
        file : str, Path or None
            The job file. Its stem is the default `name`.
        settings : mapping
            Settings that override the file's.
        defaults : mapping, optional
            Settings that the file's override.

        Raises
        ------
        InputError
            If the file cannot be read, a key is unknown, or a value is invalid.
        """
        values = dict(defaults)
        if file is not None:
            _check_not_blank("job_file", str(file))
            values |= {"name": Path(file).stem, **read_job_file(Path(file), cls.model_fields)}
        values |= settings
        for key in ("query", "runs_path"):  # not in a validator, as manifests may hold them blank
            _check_not_blank(key, values.get(key))
        return cls.from_mapping(values)

    @property
    def source(self) -> SourceSettings:
        """The settings that select the graph."""
        return self._select_group(SourceSettings)

    @property
    def model(self) -> ModelSettings:
        """The settings that determine the embedding."""
        return self._select_group(ModelSettings)

    @property
    def execution(self) -> ExecutionSettings:
        """The settings that select where the computation runs."""
        return self._select_group(ExecutionSettings)

    @property
    def prediction(self) -> PredictionSettings:
        """The settings that select the links to predict."""
        return self._select_group(PredictionSettings)

    @property
    def output(self) -> OutputSettings:
        """The settings that name the results in Neo4j."""
        return self._select_group(OutputSettings)

    def _select_group[T: Settings](self, group: type[T]) -> T:
        values = {key: getattr(self, key) for key in group.model_fields}
        return group.model_construct(self.model_fields_set & values.keys(), **values)


def _check_not_blank(key: str, value: Any) -> None:
    """An empty template or shell variable must not select the default, such as the whole graph."""
    if isinstance(value, str) and not value.strip():
        raise InputError(f"{key} is empty. Give a value, or remove it.")
