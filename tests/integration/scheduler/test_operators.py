"""The operators' arguments, and the job that they build, without a scheduler."""

from importlib import import_module

import pytest

from tdne_ops import Job, TDNEError


@pytest.fixture(scope="module")
def operators(airflow_sdk):
    return import_module("tdne_ops.airflow")


def render_job(task, **params):
    task.render_template_fields({"params": params})
    return task.build_job()


@pytest.mark.parametrize("key", Job.model_fields)
def test_every_key_works_in_default_args_partial_and_expand(airflow_sdk, operators, key):
    operator = operators.TDNEOperator
    with airflow_sdk.DAG("from_dag", default_args={key: "dag"}):
        with airflow_sdk.TaskGroup("outer", default_args={key: "group"}):
            in_group = operators.TDNETaskGroup().stages["write"]
        tasks = [
            operator(task_id="plain"),
            in_group,
            operator(task_id="own", default_args={key: "own"}),
        ]
        partials = [
            operator.partial(task_id="a"),
            operator.partial(task_id="b", default_args={key: "partial"}),
            operator.partial(task_id="c", **{key: "partial"}),
        ]
        tasks += [partial.expand(job_file=[None]).unmap({"job_file": None}) for partial in partials]
        tasks += [operator.partial(task_id="d").expand(**{key: ["item"]}).unmap({key: "item"})]
    values = [(task.default_settings | task.settings)[key] for task in tasks]
    assert values == ["dag", "group", "own", "dag", "partial", "partial", "item"]


def test_priority_is_arguments_then_file_then_default_args(airflow_sdk, operators, tmp_path):
    (job_file := tmp_path / "films.yaml").write_text("top_k: 2\ntop_n: 2\nrank: 2\nthreshold: 0.2")
    defaults = {"job_file": job_file, "neo4j_conn_id": "graph", "name": "other"}
    defaults |= {"top_k": 1, "top_n": 1, "rank": 1, "n_steps": "{{ params.n_steps }}"}
    with airflow_sdk.DAG("priority", default_args=defaults):
        task = operators.TDNETaskGroup(top_k=1, top_n=None).stages["extract"]
    job = render_job(task, n_steps=5)
    assert (job.top_k, job.top_n, job.rank, job.threshold, job.n_steps) == (1, None, 2, 0.2, 5)
    assert (job.name, task.neo4j_conn_id) == ("films", "graph")


@pytest.mark.parametrize(
    ("default", "in_file", "arguments", "expected"),
    [
        (True, "false", {}, True),
        ("{{ true }}", "false", {}, True),
        (False, "true", {}, True),
        ("{{ false }}", "false", {}, False),
        (False, "false", {"dry_run": True}, True),
        (True, "false", {"dry_run": False}, False),
        (False, "true", {"dry_run": False}, False),
    ],
)
def test_only_argument_overrides_true_dry_run(
    airflow_sdk, operators, tmp_path, caplog, default, in_file, arguments, expected
):
    (job_file := tmp_path / "job.yaml").write_text(f"dry_run: {in_file}")
    with airflow_sdk.DAG("dry", default_args={"dry_run": default}):
        task = operators.TDNEOperator(task_id="job", job_file=job_file, **arguments)
    assert render_job(task).dry_run is expected
    assert ("dry_run=False overrides" in caplog.text) == (arguments == {"dry_run": False})


def test_dry_run_can_be_assigned_to_task(airflow_sdk, operators):
    with airflow_sdk.DAG("assigned"):
        task = operators.TDNEOperator(task_id="job")
    task.dry_run = True
    assert render_job(task).dry_run


def test_default_used_by_another_operator_is_ignored(airflow_sdk, operators, caplog):
    class ExportOperator(airflow_sdk.BaseOperator):
        def __init__(self, *, query, name, dry_run, **kwargs):
            super().__init__(**kwargs)
            self.query = query
            self.name = name
            self.dry_run = dry_run

    with airflow_sdk.DAG(
        "shared", default_args={"query": "SELECT 1", "name": "films", "dry_run": True}
    ):
        ExportOperator(task_id="export", name="export_name")
        task = operators.TDNEOperator(task_id="job")
        with_own_default = operators.TDNEOperator(task_id="own", default_args={"query": "RETURN 1"})
    job = render_job(task)
    assert (job.query, job.name, job.dry_run) == (None, "films", True)
    assert "Ignoring query in default_args, which the task export uses" in caplog.text
    assert render_job(with_own_default).query == "RETURN 1"


def test_xcom_argument_of_partial_creates_dependency(airflow_sdk, operators):
    with airflow_sdk.DAG("upstream"):
        top_k = airflow_sdk.task(lambda: 1, task_id="get_top_k")()
        mapped = operators.TDNEOperator.partial(task_id="job", top_k=top_k).expand(rank=[2])
    assert mapped.upstream_task_ids == {"get_top_k"}


@pytest.mark.parametrize("native", [False, True])
@pytest.mark.parametrize("key", ["node_labels", "relationship_types", "query", "job_file"])
@pytest.mark.parametrize("template", ["{{ '' }}", "{% if false %}A{% endif %}"])
def test_empty_template_is_rejected(airflow_sdk, operators, native, key, template):
    with airflow_sdk.DAG("empty", render_template_as_native_obj=native):
        task = operators.TDNEOperator(task_id="job", **{key: template})
    with pytest.raises(TDNEError, match="empty"):
        render_job(task)


def test_native_template_may_render_none(airflow_sdk, operators):
    with airflow_sdk.DAG("native", render_template_as_native_obj=True, default_args={"top_k": 5}):
        task = operators.TDNEOperator(task_id="job", top_k="{{ params.top_k }}")
    assert render_job(task, top_k=None).top_k is None


def test_misspelled_keyword_error_suggests_closest_key(airflow_sdk, operators):
    with airflow_sdk.DAG("misspelled"), pytest.raises(TDNEError, match="Did you mean 'top_k'"):
        operators.TDNETaskGroup(topk=1)


def test_task_group_chains_stages_and_assigns_task_specific_arguments(airflow_sdk, operators):
    with airflow_sdk.DAG("chained"):
        group = operators.TDNETaskGroup(
            preview=True, trigger_rule="all_done", outlets=[airflow_sdk.Asset("results")]
        )
    tasks = group.stages
    names = ["extract", "embed", "predict", "preview", "write", "report"]
    assert list(tasks) == names
    expected_upstream_ids = [set(), *({f"tdne.{name}"} for name in names[:-1])]
    assert [task.upstream_task_ids for task in tasks.values()] == expected_upstream_ids
    assert [name for name in names if tasks[name].trigger_rule == "all_done"] == ["extract"]
    assert [name for name in names if tasks[name].outlets] == ["write"]
