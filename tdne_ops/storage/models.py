"""The fitted models in a run directory."""

from collections.abc import Iterator
from io import BytesIO

import numpy as np
import pyarrow as pa

from tdne_ops.decomposition.factors import CPFactors
from tdne_ops.decomposition.warm_start import WarmStartState
from tdne_ops.embedding.model import EmbeddingModel
from tdne_ops.link_prediction.model import LinkModel
from tdne_ops.storage import filesystem, schemas, serialization, tables
from tdne_ops.storage.archive import read_archive, write_archive
from tdne_ops.storage.base import check_document_version
from tdne_ops.storage.metadata import EmbedMetadata
from tdne_ops.storage.model_metadata import LinkModelMetadata
from tdne_ops.storage.run import Run


def save_embedding_model(run: Run, model: EmbeddingModel) -> EmbedMetadata:
    """Write the tables of `model`. A Dask array is fetched one part at a time.

    Returns
    -------
    EmbedMetadata
        The rest of the model. The caller sets `aligned`, `alignment_lost` and `seconds` with
        `model_copy`, and writes it to finish the stage.
    """
    for table_name, matrices in serialization.serialize_embedding_model(model).items():
        run.write_parts(table_name, _split_matrices(matrices, len(model.role_vectors)))
    return EmbedMetadata.from_model(
        model, rank=model.factors.step.shape[1], warm_start=model.is_warm_fit
    )


def load_factors(run: Run) -> CPFactors:
    """Return the run's CP factors, or raise `DamagedRunError`."""
    metadata = run.read_metadata(EmbedMetadata)
    return serialization.deserialize_factors(metadata, _read_matrices(run, schemas.FACTORS_TABLE))


def load_warm_start(run: Run) -> WarmStartState | None:
    """Return the run's warm start state, or None if its fit produced none."""
    parameters = run.read_metadata(EmbedMetadata).warm_start_parameters
    if parameters is None:
        return None
    matrices = _read_matrices(run, schemas.WARM_START_TABLE)
    return serialization.deserialize_warm_start(parameters, matrices)


def save_link_model(run: Run, model: LinkModel) -> None:
    """Write the link model, whether or not it has a ranker."""
    buffer = BytesIO()
    write_archive(buffer, *serialization.serialize_link_model(model))
    run.write_file(schemas.LINK_MODEL_FILE, buffer.getvalue())


def load_link_model(run: Run) -> LinkModel | None:
    """Return the run's link model, or None if it stored none, as for reconstructed links.

    Raises
    ------
    DamagedRunError
        If the file is damaged.
    """
    content = filesystem.read_bytes(run.path / schemas.LINK_MODEL_FILE)
    if content is None:
        return None
    try:
        header, arrays = read_archive(BytesIO(content))
    except ValueError:
        raise run.build_damage_error(schemas.LINK_MODEL_FILE) from None
    check_document_version(f"The run {run.path}", header)
    try:
        metadata = LinkModelMetadata.model_validate(header)
        return serialization.deserialize_link_model(metadata, arrays)
    except (KeyError, ValueError):
        raise run.build_damage_error(schemas.LINK_MODEL_FILE) from None


def _split_matrices(matrices: serialization.Arrays, row_count: int) -> Iterator[pa.Table]:
    byte_count = sum(matrix.nbytes for matrix in matrices.values())
    for rows in tables.split_part_rows(row_count, byte_count):
        yield pa.table(
            {
                column_name: tables.encode_matrix(np.asarray(matrix[rows]))
                for column_name, matrix in matrices.items()
            }
        )


def _read_matrices(run: Run, table_name: str) -> serialization.Arrays:
    table = pa.concat_tables(run.iterate_parts(table_name))
    return {name: tables.decode_matrix(table[name]) for name in table.column_names}
