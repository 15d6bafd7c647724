"""The list of commands, and the Cyclopts application that parses their arguments."""

from typing import NamedTuple

from cyclopts import App, Group, Parameter

from tdne_ops import __version__

HELP_EPILOGUE = """\
Examples:
  tdne predict edges.csv --top-k 5
  tdne embed edges.csv -o vectors.parquet
  tdne init job.yaml && tdne run job.yaml --dry-run

NEO4J_URI, NEO4J_USERNAME, NEO4J_PASSWORD and NEO4J_DATABASE select the database.
Exit codes: 0 success, 1 transient error, 2 invalid input, 130 interrupted."""

FILE_GROUP = Group.create_ordered("Files")
ASSESSMENT_GROUP = Group.create_ordered("Files or Neo4j")
JOB_GROUP = Group.create_ordered("Neo4j")
EXPORT_GROUP = Group.create_ordered("Run directories")
SANDBOX_GROUP = Group.create_ordered("Temporary servers")


class Command(NamedTuple):
    """A subcommand of `tdne`."""

    name: str
    import_path: str  # Cyclopts imports it only when the command is chosen
    group: Group
    summary: str
    example_arguments: str


COMMANDS = (
    Command(
        "embed",
        "tdne_ops.cli.file_commands:embed",
        FILE_GROUP,
        "Write the vectors of each node of an edge list.",
        "edges.csv -o vectors.parquet",
    ),
    Command(
        "predict",
        "tdne_ops.cli.file_commands:predict",
        FILE_GROUP,
        "Write the most probable missing links of an edge list.",
        "edges.txt.gz --orientation undirected --top-k 5",
    ),
    Command(
        "load",
        "tdne_ops.cli.file_commands:load",
        FILE_GROUP,
        "Load an edge list into Neo4j.",
        "edges.csv --label Person --type KNOWS",
    ),
    Command(
        "evaluate",
        "tdne_ops.cli.assessment_commands:evaluate",
        ASSESSMENT_GROUP,
        "Measure precision and recall on held-out edges.",
        "edges.csv --time since",
    ),
    Command(
        "estimate",
        "tdne_ops.cli.assessment_commands:estimate",
        ASSESSMENT_GROUP,
        "Estimate the memory and the duration of a run.",
        "job.yaml",
    ),
    Command(
        "init",
        "tdne_ops.cli.job_commands:init",
        JOB_GROUP,
        "Generate a job file from the database's schema.",
        "job.yaml",
    ),
    Command(
        "run",
        "tdne_ops.cli.job_commands:run",
        JOB_GROUP,
        "Read the graph, embed it, predict links and write the results.",
        "job.yaml --top-k 5 --dry-run",
    ),
    Command(
        "status",
        "tdne_ops.cli.job_commands:status",
        JOB_GROUP,
        "Show the published run and its metrics.",
        "job.yaml --json",
    ),
    Command(
        "rollback",
        "tdne_ops.cli.job_commands:rollback",
        JOB_GROUP,
        "Publish the previous run again.",
        "job.yaml",
    ),
    Command(
        "clean",
        "tdne_ops.cli.job_commands:clean",
        JOB_GROUP,
        "Remove a job's results from the database.",
        "--name tdne_nightly --dry-run",
    ),
    Command(
        "report",
        "tdne_ops.cli.export_commands:report",
        EXPORT_GROUP,
        "Write a run's HTML report.",
        "job.yaml -o report.html",
    ),
    Command(
        "export",
        "tdne_ops.cli.export_commands:export",
        EXPORT_GROUP,
        "Write a run's vectors or links to a file.",
        "links job.yaml -o links.csv",
    ),
    Command(
        "sandbox",
        "tdne_ops.cli.sandbox_commands:sandbox",
        SANDBOX_GROUP,
        "Run a temporary Neo4j server until interrupted.",
        "--empty --port 7687",
    ),
    Command(
        "demo",
        "tdne_ops.cli.sandbox_commands:demo",
        SANDBOX_GROUP,
        "Run the nightly DAG on a temporary Neo4j server and Airflow.",
        "dags",
    ),
)


def build_app() -> App:
    """Register `COMMANDS` without importing their modules."""
    app = App(
        name="tdne",
        help="Node embeddings and predicted relationships for Neo4j.",
        help_epilogue=HELP_EPILOGUE,
        help_format="plaintext",
        version=__version__,
        default_parameter=Parameter(negative_iterable=(), negative_none=()),
    )
    for command in COMMANDS:
        app.command(
            command.import_path,
            name=command.name,
            help=command.summary,
            group=command.group,
            help_epilogue=f"Example: tdne {command.name} {command.example_arguments}",
        )
    return app


app = build_app()
