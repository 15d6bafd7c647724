"""Operators that run a job as one task, or as one task for each stage.

Airflow parses DAG files continuously, so the pipeline is imported only when a task runs.
"""

from collections.abc import Iterable, Mapping
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Any

from airflow.sdk import Asset, BaseOperator, TaskGroup, chain

from tdne_ops.airflow.exceptions import translate_errors
from tdne_ops.airflow.links import ReportLink
from tdne_ops.airflow.settings import JobSources, filter_default_args, load_job
from tdne_ops.airflow.stages import TaskStage, list_stages
from tdne_ops.config.job import Job
from tdne_ops.errors import build_unknown_name_error

JOB_KEYS = tuple(Job.model_fields)
OPERATOR_KEYS = ("job_file", "neo4j_conn_id")


class _JobDefaultsOperator(BaseOperator):
    """Names the job's keys in a signature, which `default_args`, `partial` and `expand` inspect.

    A subclass removes its own arguments first, so each key that arrives is from `default_args`.
    """

    def __init__(self, **kwargs: Any) -> None:
        defaults = _pop_keys(kwargs, JOB_KEYS)
        super().__init__(**kwargs)
        self.default_settings = defaults  # rendering replaces this with a new dict
        self.unrendered_defaults = defaults

    __init__.__signature__ = Signature(  # type: ignore[attr-defined]
        [
            Parameter("self", Parameter.POSITIONAL_OR_KEYWORD),
            *(Parameter(key, Parameter.KEYWORD_ONLY, default=...) for key in JOB_KEYS),
            Parameter("kwargs", Parameter.VAR_KEYWORD),
        ]
    )


class TDNEOperator(_JobDefaultsOperator):
    """Run all stages of a job in one task.

    A job setting comes from an argument, from `job_file` or from `default_args`, in that order
    of priority. The task returns the run's summary as a dict, and attaches it to the event of
    each asset in `outlets`.

    Parameters
    ----------
    job_file : str or Path, optional
        A YAML job file, relative to the DAG file's directory. The path is templated, and the
        content is not.
    neo4j_conn_id : str, default "neo4j_default"
        The id of the Airflow connection to Neo4j. Templated.
    **kwargs
        Any key of `tdne_ops.Job`, templated, and any argument of `BaseOperator`. `name` defaults
        to the job file's stem or else the DAG's id, and `runs_path` to `$AIRFLOW_HOME/tdne-runs`.

    Raises
    ------
    InputError
        If a keyword is unknown. The values are validated when the task runs.
    """

    template_fields = ("job_file", "settings", "default_settings", "neo4j_conn_id")
    operator_extra_links = (ReportLink(),)
    ui_color = "#d8ecff"

    def __init__(
        self,
        *,
        job_file: str | Path | None = None,
        neo4j_conn_id: str = "neo4j_default",
        **kwargs: Any,
    ) -> None:
        settings = dict(kwargs.pop("settings", {}))  # from `partial`
        settings |= _pop_keys(kwargs, JOB_KEYS)
        _check_keywords(kwargs)
        super().__init__(**kwargs)
        self.job_file = str(job_file) if isinstance(job_file, Path) else job_file
        self.neo4j_conn_id = neo4j_conn_id
        self.settings = settings
        self.stages = list_stages(preview=False)
        self.extract_task_id: str | None = None  # None if this task starts the run
        self._is_executing = False

    @classmethod
    def partial(cls, **kwargs: Any) -> Any:
        """Set the arguments that all mapped tasks share, as `BaseOperator.partial` does."""
        partial = super().partial(**kwargs)
        # Airflow keeps only BaseOperator's keys of these default_args.
        default_args = kwargs.get("default_args") or {}
        partial.kwargs["default_args"] = _select_keys(default_args, JOB_KEYS + OPERATOR_KEYS)
        # Airflow makes an XComArg an upstream dependency only if it is in a template field.
        partial.kwargs["settings"] = _select_keys(kwargs, JOB_KEYS)
        return partial

    def render_template(self, content: Any, context: Any, *args: Any, **kwargs: Any) -> Any:
        """Render a template, and keep empty output as an empty string.

        Native rendering converts it to None, which would select the whole graph.
        """
        rendered = super().render_template(content, context, *args, **kwargs)
        if rendered is None and isinstance(content, str):
            template = self.dag.get_template_env(force_sandboxed=True).from_string(content)
            return None if template.render(context) else ""
        return rendered

    def build_job(self) -> Job:
        """Merge and validate the task's settings. Call it after the templates are rendered."""
        arguments = dict(self.settings)
        if "dry_run" in vars(self):  # `task.dry_run = True` shadows a method of BaseOperator
            arguments["dry_run"] = self.dry_run
        other_tasks = [task for task in self.dag.tasks if not isinstance(task, TDNEOperator)]
        defaults = filter_default_args(self.default_settings, self.unrendered_defaults, other_tasks)
        sources = JobSources(self.dag_id, self.dag.folder, self.job_file, arguments, defaults)
        return load_job(sources)

    def execute(self, context: Any) -> dict[str, Any]:
        """Run the task's stages, and return the run's summary."""
        from tdne_ops.airflow.tasks import run_task_stages
        from tdne_ops.report.text import format_summary

        self._is_executing = True
        try:
            with translate_errors():
                summary = run_task_stages(
                    self.build_job(),
                    self.stages,
                    neo4j_conn_id=self.neo4j_conn_id,
                    extract_task_id=self.extract_task_id,
                    context=context,
                )
        finally:
            self._is_executing = False
        self.log.info("%s", format_summary(summary))
        for outlet in self.outlets:
            if isinstance(outlet, Asset):
                context["outlet_events"][outlet].extra = summary.to_dict()
        return summary.to_dict()

    def on_kill(self) -> None:
        """Stop the running stage and release the job's lease.

        On SIGTERM, Airflow only calls this method, so it raises to unwind `execute`.
        """
        if self._is_executing:
            raise SystemExit("The task was terminated.")


class TDNEStageOperator(TDNEOperator):
    """Run one stage of a job. `TDNETaskGroup` creates these tasks.

    Parameters
    ----------
    stage : {"extract", "embed", "predict", "preview", "write", "report"}
        The stage to run.
    extract_task_id : str
        The id of the task that starts the run.
    **kwargs
        Any argument of `TDNEOperator`.
    """

    def __init__(self, *, stage: TaskStage | str, extract_task_id: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.stages = (TaskStage(stage),)
        self.extract_task_id = extract_task_id


class TDNETaskGroup(TaskGroup):
    """Run a job as the tasks extract, embed, predict, write and report.

    Each task can be retried or cleared separately. They exchange data through `runs_path`.

    Parameters
    ----------
    group_id : str, default "tdne"
        The group's id, and the prefix of its task ids.
    preview : bool, default False
        Add the task `preview` before `write`. It counts the changes without writing them, and
        creates the report.
    **kwargs
        Any argument of `TaskGroup` or `TDNEOperator`. `inlets` and `trigger_rule` apply only to
        `extract`, and `outlets` only to `write`.

    Attributes
    ----------
    stages : dict of str to TDNEStageOperator
        The tasks by stage name, as in `group.stages["preview"] >> approval`.
    """

    def __init__(self, group_id: str = "tdne", *, preview: bool = False, **kwargs: Any) -> None:
        super().__init__(group_id=group_id, **_pop_keys(kwargs, signature(TaskGroup).parameters))
        stage_kwargs = {
            TaskStage.EXTRACT: _pop_keys(kwargs, ["inlets", "trigger_rule"]),
            TaskStage.WRITE: _pop_keys(kwargs, ["outlets"]),
        }
        kwargs |= {
            "extract_task_id": self.child_id(TaskStage.EXTRACT.value),
            "task_group": self,
            "dag": self.dag,
        }
        self.stages = {
            stage.value: TDNEStageOperator(
                task_id=stage.value, stage=stage, **kwargs, **stage_kwargs.get(stage, {})
            )
            for stage in list_stages(preview=preview)
        }
        chain(*self.stages.values())


def _select_keys(values: Mapping[str, Any], keys: Iterable[str]) -> dict[str, Any]:
    return {key: values[key] for key in keys if key in values}


def _pop_keys(values: dict[str, Any], keys: Iterable[str]) -> dict[str, Any]:
    return {key: values.pop(key) for key in keys if key in values}


def _check_keywords(keywords: Iterable[str]) -> None:
    """Reject a misspelled keyword. Airflow would too, but without suggesting the closest one."""
    known_keywords = {*JOB_KEYS, *OPERATOR_KEYS, *signature(BaseOperator.__init__).parameters}
    for keyword in keywords:
        if keyword not in known_keywords and not keyword.startswith("_airflow"):
            raise build_unknown_name_error("setting", keyword, known_keywords)
