"""One run directory: its manifest, and the metadata and tables of each stage."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from upath import UPath

from tdne_ops.config.job import Job
from tdne_ops.config.stages import Stage
from tdne_ops.errors import DamagedRunError, InputError
from tdne_ops.storage import filesystem, migrations, schemas, tables
from tdne_ops.storage.base import JsonObject, check_document_version, encode_document
from tdne_ops.storage.metadata import (
    EmbedMetadata,
    ExtractMetadata,
    MetadataFile,
    PredictMetadata,
    QualityReport,
    RunManifest,
    WriteMetadata,
)

MAX_WORKER_CLOCK_SKEW = timedelta(minutes=5)
RUN_ID_PATTERN = re.compile(r"\d{8}T\d{12}Z-[0-9a-f]{6}")


class StageOutputs(NamedTuple):
    """All that a stage may write to the run directory."""

    metadata_class: type[MetadataFile]
    table_names: tuple[str, ...] = ()
    file_names: tuple[str, ...] = ()


STAGE_OUTPUTS = {
    Stage.EXTRACT: StageOutputs(
        ExtractMetadata,
        (
            schemas.NODES_TABLE,
            schemas.EDGES_TABLE,
            schemas.REJECTED_TABLE,
            schemas.ALIGNMENT_SAMPLE_TABLE,
        ),
    ),
    Stage.EMBED: StageOutputs(
        EmbedMetadata, (schemas.VECTORS_TABLE, schemas.FACTORS_TABLE, schemas.WARM_START_TABLE)
    ),
    Stage.PREDICT: StageOutputs(
        PredictMetadata, (schemas.LINKS_TABLE,), (schemas.LINK_MODEL_FILE,)
    ),
    Stage.WRITE: StageOutputs(WriteMetadata),
    Stage.REPORT: StageOutputs(QualityReport, file_names=(schemas.REPORT_PAGE_FILE,)),
}


@dataclass(frozen=True)
class JobDirectory:
    """The directory that holds the runs of one job. `RunStore` opens one, and creates runs in it.

    Attributes
    ----------
    root : str
        The job's `runs_path`; absolute if it is local.
    path : UPath
        The job's own directory in `root`.
    """

    root: str
    path: UPath

    def get_run(self, run_id: str) -> "Run":
        """Return the run `run_id`, which need not exist. Raise `InputError` for a malformed id."""
        if not RUN_ID_PATTERN.fullmatch(run_id):
            raise InputError(f"{run_id!r} is not the id of a run.")
        return Run(self, run_id)

    def list_runs(self) -> list["Run"]:
        """Return all runs, oldest first."""
        run_ids = filter(RUN_ID_PATTERN.fullmatch, filesystem.list_names(self.path))
        return sorted(map(self.get_run, run_ids), key=lambda run: run.created_at)


@dataclass(frozen=True)
class Run:
    """A run directory, on a local disk or an object store.

    A stage writes its tables first and its metadata last, so valid metadata means that the stage
    has finished. Files of an earlier format are migrated in memory as they are read. Every read
    raises `InputError` for a later format, and `TransientError` if the storage is unavailable.
    """

    store: JobDirectory
    id: str

    @property
    def path(self) -> UPath:
        """The run directory."""
        return self.store.path / self.id

    @property
    def created_at(self) -> datetime:
        """The time in the id. A future time came from a wrong clock, and counts as the oldest."""
        time = datetime.strptime(self.id.partition("-")[0], "%Y%m%dT%H%M%S%f%z")
        is_future = time > datetime.now(UTC) + MAX_WORKER_CLOCK_SKEW
        return datetime.fromtimestamp(0, UTC) if is_future else time

    @cached_property
    def manifest(self) -> RunManifest:
        """The manifest. Raises `DamagedRunError` if it is missing or damaged."""
        return self.read_metadata(RunManifest)

    @cached_property
    def job(self) -> Job:
        """The job, with the `runs_path` that the run was opened from: a directory can be moved."""
        return self.manifest.job.model_copy(update={"runs_path": self.store.root})

    # Metadata and files

    def find_metadata[Model: MetadataFile](self, model_class: type[Model]) -> Model | None:
        """Return the metadata of `model_class`, or None if its file is missing or damaged."""
        document = self._read_document(model_class.file_name)
        try:
            document = migrations.migrate_run_document(
                model_class.file_name, document, self._read_document
            )
            return None if document is None else model_class.model_validate(document)
        except InputError:  # a subclass of ValueError, from the storage or the format check
            raise
        except ValueError:
            return None

    def read_metadata[Model: MetadataFile](self, model_class: type[Model]) -> Model:
        """Return the metadata of `model_class`, or raise `DamagedRunError`."""
        metadata = self.find_metadata(model_class)
        if metadata is None:
            raise self.build_damage_error(model_class.file_name)
        return metadata

    def write_metadata(self, metadata: MetadataFile) -> None:
        """Create or replace the file of `metadata`."""
        self.write_file(metadata.file_name, encode_document(metadata))

    def delete_metadata(self, model_class: type[MetadataFile]) -> None:
        """Delete the file of `model_class`, if it exists."""
        filesystem.delete_path(self.path / model_class.file_name)

    def read_file(self, file_name: str) -> bytes:
        """Return the content of a file, or raise `DamagedRunError`."""
        content = filesystem.read_bytes(self.path / file_name)
        if content is None:
            raise self.build_damage_error(file_name)
        return content

    def write_file(self, file_name: str, content: bytes | str) -> None:
        """Create or replace a file, atomically."""
        encoded = content.encode() if isinstance(content, str) else content
        filesystem.write_bytes(self.path / file_name, encoded)

    def build_damage_error(self, name: str) -> DamagedRunError:
        """Build the error for the missing or damaged file or table `name`."""
        if not filesystem.list_names(self.path):
            return DamagedRunError(f"The run directory {self.path} does not exist.")
        return DamagedRunError(f"The run {self.path} has a missing or damaged {name}.")

    def _read_document(self, file_name: str) -> JsonObject | None:
        document = filesystem.read_json(self.path / file_name)
        if document is not None:
            check_document_version(f"The run {self.path}", document)
        return document

    # Stages

    def has_stage(self, stage: Stage) -> bool:
        """Return whether `stage` has finished."""
        return self.find_metadata(STAGE_OUTPUTS[stage].metadata_class) is not None

    def check_stage(self, stage: Stage) -> None:
        """Raise `DamagedRunError` unless `stage` has finished."""
        self.read_metadata(STAGE_OUTPUTS[stage].metadata_class)

    def delete_stage(self, stage: Stage) -> None:
        """Mark `stage` as not finished. Its tables remain until it runs again."""
        self.delete_metadata(STAGE_OUTPUTS[stage].metadata_class)

    def copy_stage(self, stage: Stage, other_run: "Run") -> None:
        """Copy the tables and files of `stage` from `other_run`. The caller writes the metadata."""
        outputs = STAGE_OUTPUTS[stage]
        for table_name in filter(other_run.has_table, outputs.table_names):
            if other_run._locate_table(table_name).needs_migration:
                self.write_parts(table_name, other_run.iterate_parts(table_name))
                continue
            directory = self._reset_table_directory(table_name)
            for part_name in other_run._list_parts(table_name):
                filesystem.copy_file(other_run.path / table_name / part_name, directory / part_name)
        for file_name in set(outputs.file_names) & set(filesystem.list_names(other_run.path)):
            filesystem.copy_file(other_run.path / file_name, self.path / file_name)

    def check_integrity(self) -> None:
        """Read all that a later run or a rollback needs. Raise `DamagedRunError` on any damage."""
        _ = self.manifest
        extract = self.read_metadata(ExtractMetadata)
        embed = self.read_metadata(EmbedMetadata)
        predict = self.read_metadata(PredictMetadata)
        expected_row_counts = {
            schemas.NODES_TABLE: extract.node_count,
            schemas.EDGES_TABLE: extract.relationship_count,
            schemas.VECTORS_TABLE: extract.node_count,
            schemas.FACTORS_TABLE: extract.node_count,
            schemas.LINKS_TABLE: predict.link_count,
        }
        if embed.warm_start_parameters:
            expected_row_counts[schemas.WARM_START_TABLE] = extract.node_count
        for table_name, expected_row_count in expected_row_counts.items():
            if sum(map(len, self.iterate_parts(table_name))) != expected_row_count:
                raise self.build_damage_error(f"table {table_name}")

    def is_written(self) -> bool:
        """Return whether the write stage has finished, and not as a dry run or a preview."""
        write = self.find_metadata(WriteMetadata)
        return write is not None and not write.dry_run

    def has_report(self) -> bool:
        """Return whether the report stage has finished, and its page is complete."""
        page = filesystem.read_bytes(self.path / schemas.REPORT_PAGE_FILE) or b""
        return self.has_stage(Stage.REPORT) and page.rstrip().endswith(b"</html>")

    # Tables

    def has_table(self, table_name: str) -> bool:
        """Return whether the table has any part."""
        return bool(self._list_parts(self._locate_table(table_name).directory_name))

    def write_table(self, table_name: str, table: pa.Table) -> None:
        """Create or replace a table, in parts of bounded size."""
        row_slices = tables.split_part_rows(len(table), table.nbytes)
        self.write_parts(table_name, (table[rows] for rows in row_slices))

    def write_parts(self, table_name: str, parts: Iterable[pa.Table]) -> None:
        """Create or replace a table. Only one of `parts` is in memory at a time."""
        directory = self._reset_table_directory(table_name)
        for index, part in enumerate(parts):
            path = directory / schemas.PART_FILE.format(index=index)
            filesystem.write_bytes(path, tables.encode_part(table_name, part))

    def iterate_parts(
        self, table_name: str, columns: list[str] | None = None
    ) -> Iterator[pa.Table]:
        """Yield the parts of a table, with only `columns` if given, or raise `DamagedRunError`."""
        location = self._locate_table(table_name)
        part_count = max(len(self._list_parts(location.directory_name)), 1)
        for index in range(part_count):
            file_name = f"{location.directory_name}/{schemas.PART_FILE.format(index=index)}"
            content = self.read_file(file_name)
            part = tables.decode_part(content, None if location.needs_migration else columns)
            if part is None:
                raise self.build_damage_error(file_name)
            if location.needs_migration:
                part = migrations.migrate_table_part(table_name, part, columns)
            if not set(columns or schemas.TABLE_COLUMNS[table_name]) <= set(part.column_names):
                raise self.build_damage_error(file_name)
            yield part

    def read_table(self, table_name: str, columns: list[str] | None = None) -> pa.Table:
        """Return a whole table as one chunk, with only `columns` if given."""
        return pa.concat_tables(self.iterate_parts(table_name, columns)).combine_chunks()

    def take_rows(self, table_name: str, row_indexes: np.ndarray) -> pa.Table:
        """Return the ascending `row_indexes` of a table that may not fit in memory."""
        selected_parts, offset = [], 0
        for part in self.iterate_parts(table_name):
            is_in_part = (offset <= row_indexes) & (row_indexes < offset + len(part))
            selected_parts.append(part.take(row_indexes[is_in_part] - offset))
            offset += len(part)
        return pa.concat_tables(selected_parts)

    def _locate_table(self, table_name: str) -> migrations.TableLocation:
        return migrations.locate_table(
            table_name, self.manifest.format_version, self._read_document
        )

    def _list_parts(self, directory_name: str) -> list[str]:
        names = filesystem.list_names(self.path / directory_name)
        return [name for name in names if name.startswith(schemas.PART_FILE_PREFIX)]

    def _reset_table_directory(self, table_name: str) -> UPath:
        directory = self.path / table_name
        filesystem.delete_path(directory)
        filesystem.make_directory(directory)
        return directory
