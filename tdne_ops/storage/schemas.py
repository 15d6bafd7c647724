"""Every stored name of the current format, as a literal.

No stored name is derived from a Python identifier, so a refactoring cannot change a file. The
keys of a job are the exception: they are its public settings. A change to this module changes the
format, and needs a new `FORMAT_VERSION` and a step in `migrations`.
"""

FORMAT_VERSION = 2
FORMAT_KEY = "format"  # in every JSON document

# Files of a job directory

PUBLICATION_FILE_PREFIX = "published"
PUBLICATION_FILE = "published-{digest}.json"

# Files of a run directory

MANIFEST_FILE = "manifest.json"
EXTRACT_FILE = "extract.json"
EMBED_FILE = "embed.json"
PREDICT_FILE = "predict.json"
WRITE_FILE = "write.json"
REPORT_FILE = "report.json"
STOP_FILE = "stopped.json"
DISPLAY_NAMES_FILE = "display_names.json"
REPORT_PAGE_FILE = "report.html"
LINK_MODEL_FILE = "link_model.npz"

# Tables. Each is a subdirectory of Parquet parts.

PART_FILE_PREFIX = "part-"
PART_FILE = "part-{index:06}.parquet"

NODES_TABLE = "nodes"
EDGES_TABLE = "edges"
REJECTED_TABLE = "rejected"
ALIGNMENT_SAMPLE_TABLE = "alignment_sample"
VECTORS_TABLE = "vectors"
FACTORS_TABLE = "factors"
WARM_START_TABLE = "warm_start"
LINKS_TABLE = "links"

# Columns

ID_COLUMN = "id"
ELEMENT_ID_COLUMN = "element_id"
KEY_COLUMN = "key"
IDENTITY_RELATIONSHIP_ID_COLUMN = "identity_relationship_id"
IDENTITY_NEIGHBOR_ID_COLUMN = "identity_neighbor_id"
LABEL_SET_ID_COLUMN = "label_set_id"
NAME_COLUMN = "name"
SEED_COLUMN = "seed"
SOURCE_COLUMN = "source"
TARGET_COLUMN = "target"
WEIGHT_COLUMN = "weight"
TYPE_ID_COLUMN = "type_id"
TIMESTAMP_COLUMN = "timestamp"
EMBEDDING_COLUMN = "embedding"
FEATURES_COLUMN = "features"
TARGET_FACTOR_COLUMN = "target_factor"
FEATURE_BASIS_COLUMN = "feature_basis"
DEGREES_COLUMN = "degrees"
SCORE_COLUMN = "score"
PROBABILITY_COLUMN = "probability"
RANK_COLUMN = "rank"
REASON_COLUMN = "reason"
VIA_COLUMN = "via"

OPTIONAL_EDGE_COLUMNS = (WEIGHT_COLUMN, TYPE_ID_COLUMN, TIMESTAMP_COLUMN)
# The required columns of each table. `Run` refuses to write other ones.
TABLE_COLUMNS = {
    NODES_TABLE: (
        ID_COLUMN,
        ELEMENT_ID_COLUMN,
        KEY_COLUMN,
        IDENTITY_RELATIONSHIP_ID_COLUMN,
        IDENTITY_NEIGHBOR_ID_COLUMN,
        LABEL_SET_ID_COLUMN,
        NAME_COLUMN,
        SEED_COLUMN,
    ),
    EDGES_TABLE: (SOURCE_COLUMN, TARGET_COLUMN),
    REJECTED_TABLE: (SOURCE_COLUMN, TARGET_COLUMN),
    ALIGNMENT_SAMPLE_TABLE: (SEED_COLUMN, FEATURES_COLUMN),
    VECTORS_TABLE: (EMBEDDING_COLUMN, FEATURES_COLUMN),
    FACTORS_TABLE: (SOURCE_COLUMN, TARGET_COLUMN),
    WARM_START_TABLE: (TARGET_FACTOR_COLUMN, FEATURE_BASIS_COLUMN, DEGREES_COLUMN),
    LINKS_TABLE: (
        SOURCE_COLUMN,
        TARGET_COLUMN,
        SCORE_COLUMN,
        PROBABILITY_COLUMN,
        RANK_COLUMN,
        REASON_COLUMN,
        VIA_COLUMN,
    ),
}

# Arrays of a NumPy archive: the model file, and a run's link model

HEADER_ARRAY = "header"  # a JSON document, as bytes
COLUMN_ARRAY = "{table}.{column}"  # a model file holds each column of a table as one array
FEATURE_SCALE_ARRAY = "ranker.feature_scale"
HIDDEN_WEIGHTS_ARRAY = "ranker.hidden_weights"
HIDDEN_BIASES_ARRAY = "ranker.hidden_biases"
OUTPUT_WEIGHTS_ARRAY = "ranker.output_weights"
OUTPUT_BIAS_ARRAY = "ranker.output_bias"
KNOTS_ARRAY = "calibrator.knots"
COEFFICIENTS_ARRAY = "calibrator.coefficients"
SCORE_SHIFTS_ARRAY = "calibrator.score_shifts"

# Properties of a job's state node in Neo4j

JOB_LABEL = "TdneJob"
JOB_FORMAT = "format"
JOB_NAME = "name"
JOB_PROPERTIES = "properties"
JOB_TYPES = "types"
JOB_RUNS = "runs"
JOB_READ_AT = "read_at"
JOB_SCHEDULED_AT = "scheduled_at"
JOB_METRICS = "metrics"  # a JSON document with RUN_METRICS_KEYS
JOB_WRITING = "writing"
JOB_OWNER = "owner"
JOB_EXPIRES = "expires"

# JSON keys. Each table maps the fields of one model to their stored keys. A field that is
# missing from its table raises a KeyError when the model is defined.

PUBLICATION_KEYS = {
    "database_address": "database_address",
    "database_id": "database_id",
    "run_ids": "runs",
}
MANIFEST_KEYS = {
    "format_version": FORMAT_KEY,
    "database_id": "database_id",
    "database_address": "database_address",
    "dag_id": "dag_id",
    "scheduled_at": "scheduled_at",
    "job": "job",
}
PROJECTION_KEYS = {
    "labels": "labels",
    "relationship_types": "relationship_types",
    "id_property": "id_property",
    "unique_keys": "unique_keys",
}
EXTRACT_KEYS = {
    "node_count": "nodes",
    "relationship_count": "relationships",
    "label_sets": "label_sets",
    "type_names": "type_names",
    "projection": "projection",
    "previous_run_id": "previous_run_id",
    "has_predecessor": "has_predecessor",
    "read_at": "read_at",
    "observed_read_at": "observed_read_at",
    "fingerprint": "fingerprint",
    "history": "history",
    "seconds": "seconds",
}
WARM_START_KEYS = {
    "step_factor": "step_factor",
    "explained_variance": "explained_variance",
    "total_degree": "total_degree",
    "min_component_norm": "min_component_norm",
    "method": "method",
    "n_steps": "n_steps",
    "random_state": "random_state",
    "rank": "rank",
    "basis_dimension": "basis_dimension",
    "directed": "directed",
}
EMBEDDING_MODEL_KEYS = {
    "method": "method",
    "step_factor": "step_factor",
    "explained_variance": "explained_variance",
    "iteration_count": "iterations",
    "warm_start_parameters": "warm_start_parameters",
}
EMBED_KEYS = EMBEDDING_MODEL_KEYS | {
    "rank": "rank",
    "aligned": "aligned",
    "alignment_lost": "alignment_lost",
    "warm_start": "warm_start",
    "cached": "cached",
    "seconds": "seconds",
}
LINK_METRICS_KEYS = {"precision": "precision", "recall": "recall"}
EVALUATION_KEYS = {
    "held_out_count": "held_out_count",
    "calibration": "calibration",
    "tdne": "tdne",
    "adamic_adar": "adamic_adar",
    "degree_product": "degree_product",
}
PREDICT_KEYS = {
    "link_count": "links",
    "evaluation": "evaluation",
    "note": "note",
    "precision_at_n": "precision_at_n",
    "confirmed_link_count": "confirmed_link_count",
    "previous_link_count": "previous_link_count",
    "cached": "cached",
    "seconds": "seconds",
}
WRITE_COUNT_KEYS = {
    "embedding_written": "embedding_written",
    "embedding_unchanged": "embedding_unchanged",
    "features_written": "features_written",
    "features_unchanged": "features_unchanged",
    "vectors_removed": "vectors_removed",
    "links_created": "links_created",
    "links_changed": "links_changed",
    "links_removed": "links_removed",
    "links_unchanged": "links_unchanged",
    "indexes_created": "indexes_created",
    "indexes_removed": "indexes_removed",
    "nodes_skipped": "nodes_skipped",
    "links_skipped": "links_skipped",
}
WRITE_KEYS = {"counts": "counts", "dry_run": "dry_run", "seconds": "seconds"}
QUALITY_REPORT_KEYS = {"status": "status", "warnings": "warnings", "seconds": "seconds"}
STOP_KEYS = {"reason": "reason"}
DISPLAY_NAMES_KEYS = {"names": "names"}
RUN_METRICS_KEYS = {
    "run_id": "run",
    "node_count": "nodes",
    "relationship_count": "relationships",
    "rank": "rank",
    "iteration_count": "iterations",
    "explained_variance": "explained_variance",
    "aligned": "aligned",
    "alignment_lost": "alignment_lost",
    "warm_start": "warm_start",
    "cached": "cached",
    "link_count": "links",
    "evaluation": "evaluation",
    "note": "note",
    "precision_at_n": "precision_at_n",
    "confirmed_link_count": "confirmed_link_count",
    "previous_link_count": "previous_link_count",
    "seconds": "seconds",
}
RUN_SUMMARY_KEYS = {
    "job": "job",
    "path": "path",
    "dry_run": "dry_run",
    **RUN_METRICS_KEYS,
    **WRITE_COUNT_KEYS,
    "status": "status",
    "verdict": "verdict",
    "warnings": "warnings",
}
MODEL_PARAMETERS_KEYS = {
    "n_steps": "n_steps",
    "rank": "rank",
    "method": "method",
    "directed": "directed",
    "random_state": "random_state",
    "n_jobs": "n_jobs",
}
FEATURE_GROUP_KEYS = {"name": "name", "column_names": "column_names"}
LINK_MODEL_KEYS = {"feature_groups": "feature_groups", "logit_offset": "logit_offset"}
SNAPSHOT_KEYS = {
    "node_keys": "node_keys",
    "label_sets": "label_sets",
    "type_names": "type_names",
    "directed": "directed",
}
MODEL_FILE_KEYS = {
    "parameters": "parameters",
    "snapshot": "snapshot",
    "embedding_model": "embedding_model",
    "link_model": "link_model",
}
