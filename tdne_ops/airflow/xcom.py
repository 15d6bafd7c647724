"""The XCom that identifies a run, for downstream tasks and for the report routes."""

import json
from dataclasses import dataclass
from typing import Any, Self

RUN_XCOM_KEY = "tdne_run"


@dataclass(frozen=True)
class RunReference:
    """The location of a run. Airflow's database stores it, so its JSON keys must not change."""

    runs_path: str
    job_name: str
    run_id: str

    def to_xcom(self) -> dict[str, str]:
        """Return the value to push under RUN_XCOM_KEY."""
        return {"runs_path": self.runs_path, "job": self.job_name, "run": self.run_id}

    @classmethod
    def from_xcom(cls, value: Any) -> Self | None:
        """Parse the result of `to_xcom` or its JSON text. Return None if `value` is neither."""
        try:
            fields = json.loads(value) if isinstance(value, str) else value
            return cls(str(fields["runs_path"]), str(fields["job"]), str(fields["run"]))
        except (KeyError, TypeError, ValueError):
            return None
